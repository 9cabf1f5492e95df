"""Write LongMemEval's questions as a study of memory, judged by a model as its authors judge them."""
