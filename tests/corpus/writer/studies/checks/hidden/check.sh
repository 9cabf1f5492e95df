grep -q good out.txt
