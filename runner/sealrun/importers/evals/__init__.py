"""Write a skill's evals, a plug-in's cases or promptfoo's tests as a study.

SOURCE is the folder of a skill or a plug-in, a file of its evals, or a promptfoo file.
"""
