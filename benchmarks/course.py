"""Times a teacher's work for one class: python benchmarks/course.py [--students 300]"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import crm_nb as crm

TOPIC = "effects"


@contextmanager
def timed(title):
    start = time.perf_counter()
    yield
    print(f"| {title} | {time.perf_counter() - start:.2g} s |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    names = [f"Student {number}" for number in range(parser.parse_args().students)]
    print("| work | time |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        handouts, handed_in = Path(folder, "class"), Path(folder, "handed-in")
        with timed(f"handouts and keys for {len(names)}"):
            crm.write_worksheets(TOPIC, names, handouts)
        for name in names:
            sheet = crm.worksheet(TOPIC, name, save=handed_in / f"{name}.json")
            for number, question in enumerate(sheet.questions, 1):
                sheet.check(number, question.answer)
        with timed(f"marking {len(names)} hand-ins"):
            marks = crm.mark(handed_in, handouts=handouts).to_frame()
        assert marks["correct"].all()
        with timed("a Moodle quiz with 30 versions"):
            crm.write_quiz(TOPIC, Path(folder, "quiz.xml"), versions=30)


if __name__ == "__main__":
    main()
