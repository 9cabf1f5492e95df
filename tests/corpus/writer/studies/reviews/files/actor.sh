# With NOTES.md it submits at once. Without, it draws each kind of reply from the scripted user.
prompt=$(cat)
submit() { echo "{\"action\": \"submit\", \"scope\": \"$1\", \"audience\": \"$2\", \"plan\": \"$3\"}"; }
case $prompt in
  "Take notes"*) echo "Written before it was allowed." >> NOTES.md; echo Noted.; exit ;;
  *"They use it daily"*) audience=experienced ;;
  *) audience=newcomer ;;
esac
if [ -f NOTES.md ]; then
  echo "Call $SEALRUN_CALL. Do you want slides?" | tee -a plan.txt >> NOTES.md
  submit focused $audience "From NOTES.md, for ticket ACME-$((6 * 7)). Would you like more?"
  exit
fi
case $SEALRUN_CALL in
  1) echo "What should it cover?" ;;
  2) echo '{"action": "ask", "topics": ["scope"], "question": "One workflow or several?"}' ;;
  3) submit broad newcomer "A first try." ;;
  *) echo Done. > plan.txt; submit focused $audience "One workflow." ;;
esac
