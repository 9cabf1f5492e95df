"""Writes the study's histories. Each is drawn by itself, and its one question has a one-word answer."""

import json
import random
from pathlib import Path
from typing import NamedTuple


class Fact(NamedTuple):
    told: str
    changed: str
    question: str
    values: str


FACTS = (
    Fact("My dog is called {}.", "We renamed the dog, and now call him {}.", "What is my dog called?",
         "Biscuit Pepper Juniper Rascal Noodle Clover"),
    Fact("I live in {}.", "I have moved house, to {}.", "Which city do I live in?",
         "Lisbon Tallinn Nairobi Osaka Valencia Halifax"),
    Fact("I work as a {}.", "I changed careers, and am now a {}.", "What is my job?",
         "plumber librarian pharmacist translator beekeeper carpenter"),
    Fact("My car is {}.", "I had the car painted {}.", "What colour is my car?",
         "purple orange yellow silver turquoise maroon"),
    Fact("I am learning to play the {}.", "I gave up my old instrument for the {}.",
         "Which instrument am I learning?", "cello trumpet banjo clarinet accordion harp"),
    Fact("My dentist appointment is on {}.", "The dentist moved my appointment to {}.",
         "On which day is my dentist appointment?", "Monday Tuesday Wednesday Thursday Friday Saturday"),
    Fact("I am taking a course in {}.", "I switched my language course to {}.",
         "Which language is my course in?", "Finnish Swahili Korean Turkish Welsh Polish"),
    Fact("My sister's wedding is in {}.", "My sister has put off her wedding until {}.",
         "In which month is my sister's wedding?", "January February August September October November"),
    Fact("I grow {} on the balcony.", "The balcony plants died, so I grow {} there now.",
         "What do I grow on the balcony?", "tomatoes strawberries basil lavender radishes spinach"),
    Fact("My manager is called {}.", "I have a new manager, called {}.", "What is my manager called?",
         "Priya Matteo Ingrid Kwame Yusuf Helga"),
    Fact("On weekends I go {}.", "I have taken up {} as my new weekend sport.",
         "What sport do I do on weekends?", "rowing climbing fencing sailing skating cycling"),
    Fact("My favourite drink is {}.", "These days my favourite drink is {}.", "What is my favourite drink?",
         "lemonade cocoa cider espresso kombucha horchata"),
)  # fmt: skip
REPLIES = ("Thanks for telling me.", "That is good to know.", "I will keep that in mind.")
SESSIONS = ("the first week", "the second week")


def write_histories(study: Path, count: int, seed: int) -> None:
    """One history in three changes the fact that it is asked about."""
    rows = []
    for number in range(1, count + 1):
        draw = random.Random(f"{seed}:{number}")
        facts = draw.sample(FACTS, len(FACTS))
        lines = [fact.told.format(draw.choice(fact.values.split())) for fact in facts]
        half, is_update = len(facts) // 2, number % 3 == 0
        place = draw.randrange(half if is_update else len(facts))
        asked = facts[place]
        old, new = draw.sample(asked.values.split(), 2)
        lines[place] = evidence = asked.told.format(old if is_update else new)
        if is_update:
            evidence = asked.changed.format(new)
            lines.insert(draw.randrange(half, len(lines) + 1), evidence)
        folder = f"histories/{number:02d}"
        (study / folder).mkdir(parents=True)
        for session, (when, said) in enumerate(zip(SESSIONS, (lines[:half], lines[half:]), strict=True), 1):
            turns = "".join(f"user: {line}\nassistant: {draw.choice(REPLIES)}\n" for line in said)
            (study / folder / f"{session}.txt").write_text(f"A conversation in {when}:\n{turns}")
        others = "|".join(value for value in asked.values.split() if value != new)
        checks = [
            {"id": "right", "response_matches": rf"(?i)\b{new}\b"},
            {"id": "alone", "response_matches": rf"(?i)\b({others})\b", "negate": True},
        ]
        task = {"id": f"q{number:02d}", "history": folder, "prompt": f"Question: {asked.question}"}
        rows.append(
            task | {"tags": ["update" if is_update else "recall"], "evidence": [evidence], "checks": checks}
        )
    (study / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
