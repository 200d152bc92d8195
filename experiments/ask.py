"""Put some questions about one passage to a run: `python -m experiments.ask RUN PASSAGE QUESTION...`."""

import sys

import qa_zoo

if __name__ == "__main__":
    run, passage, *questions = sys.argv[1:]
    answers = qa_zoo.load(run).answer_batch({"passage": passage, "question": question} for question in questions)
    print(f"\n{passage}")
    for question, given in zip(questions, answers, strict=True):
        print(f"  {question:24}{given.answer} ({given.probability:.0%})")
