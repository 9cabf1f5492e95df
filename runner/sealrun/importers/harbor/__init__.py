"""Write Harbor's or SkillsBench's task folders as a study that judges them as Harbor does.

SOURCE is a task's folder, or a folder of them.
"""
