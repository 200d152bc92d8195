"""Put some questions about one passage to a run: `python -m experiments.ask RUN PASSAGE QUESTION...`."""

import qa_zoo
from experiments.arguments import parser_for

if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("passage", metavar="PASSAGE")
    parser.add_argument("questions", nargs="+", metavar="QUESTION")
    arguments = parser.parse_args()
    run, passage, questions = arguments.run, arguments.passage, arguments.questions
    answers = qa_zoo.load(run).answer_batch({"passage": passage, "question": question} for question in questions)
    print(f"\n{passage}")
    for question, given in zip(questions, answers, strict=True):
        print(f"  {question:24}{given.answer} ({given.probability:.0%})")
