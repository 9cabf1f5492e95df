echo 'score: 0.5'; test -f out.txt
