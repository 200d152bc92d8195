"""A pretrained causal language model, scored on whole words and with nothing trained."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from qa_zoo.data.tokens import pieces
from qa_zoo.errors import InputError
from qa_zoo.layers.pretrained import Pretrained, encodable
from qa_zoo.readers.base import Reader
from qa_zoo.tasks.completion import CompletionTask, Prompt

_LONGEST_WORD = 12  # in the model's own pieces


class LanguageModelReader(Reader[list[Prompt]]):
    """Writes the next word greedily or, given candidates, weighs each by the probability of the finished sentence.

    Args:
        pretrained: An id on the hub, or a folder.
    """

    task_type = CompletionTask

    def __init__(self, pretrained: str) -> None:
        super().__init__()
        self.pretrained = Pretrained(pretrained, "AutoModelForCausalLM")
        if self.pretrained.model(torch.zeros(1, 1, dtype=torch.long), use_cache=True).get("cache") is None:
            raise InputError(
                f"{pretrained} is not a causal language model. An encoder serves as embedding=transformer."
            )

    def infer(self, batch: list[Prompt]) -> list[dict[str, float]]:
        free = [prompt for prompt in batch if not prompt.candidates]
        written = iter(self._write(free) if free else [])
        return [self._weigh(prompt) if prompt.candidates else next(written) for prompt in batch]

    def _encode(self, prompt: Prompt, room: int) -> Tensor:
        """Tokenise the text before the blank. Its final space belongs to the answer's first piece.

        A line break stands for no text at all, since the model needs a piece to go on from.
        """
        ids = self.pretrained.tokenizer(encodable(prompt.before.rstrip(" ") or "\n"))["input_ids"]
        kept = max(1, self.pretrained.limit - room)
        if len(ids) > kept:
            self.tally["passages were too long for the language model, which read only their ends"] += 1
        return torch.tensor(ids[-kept:], device=self.device)

    def _write(self, prompts: list[Prompt]) -> list[dict[str, float]]:
        """Take the likeliest piece until one begins something after the first word."""
        encoded = [self._encode(prompt, _LONGEST_WORD) for prompt in prompts]
        ids = pad_sequence(encoded, batch_first=True, padding_side="left")
        mask = pad_sequence([torch.ones_like(row) for row in encoded], batch_first=True, padding_side="left")
        answers, probabilities = [""] * len(prompts), [1.0] * len(prompts)
        written: dict[int, list[int]] = {row: [] for row in range(len(prompts))}
        cache = None
        for _ in range(_LONGEST_WORD):
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self.pretrained.model(
                ids,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            chances, chosen = output.logits[:, -1].softmax(1).max(1)
            going = []
            for place, (row, chance, piece) in enumerate(
                zip(list(written), chances.tolist(), chosen.tolist(), strict=True)
            ):
                written[row].append(piece)
                text = self.pretrained.tokenizer.decode(written[row], clean_up_tokenization_spaces=False).lstrip()
                word = "".join(pieces(text)[:1])
                if word != answers[row] or not word:
                    answers[row], probabilities[row] = word, probabilities[row] * chance
                if text.rstrip("-'\u2019\ufffd") in (word, word.rstrip("\ufffd")):  # "well-" may yet be "well-known"
                    going.append(place)
                else:
                    del written[row]
            if not going:
                break
            kept, cache = torch.tensor(going, device=self.device), output.cache
            cache.batch_select_indices(kept)
            ids, mask = chosen[kept, None], torch.nn.functional.pad(mask[kept], (0, 1), value=1)
        return [{answer: probability} for answer, probability in zip(answers, probabilities, strict=True)]

    def _weigh(self, prompt: Prompt) -> dict[str, float]:
        """Read the passage once, and then every candidate's ending of the sentence."""
        candidates, space = list(dict.fromkeys(prompt.candidates)), " " * prompt.before.endswith(" ")
        texts = [encodable(f"{space}{candidate}{prompt.after}") for candidate in candidates]
        split = self.pretrained.tokenizer(texts, add_special_tokens=False)["input_ids"]
        if max(map(len, split)) > (half := self.pretrained.limit // 2):
            self.tally["questions went on too long after the blank, and were cut short"] += 1
        endings = pad_sequence([torch.tensor(ids[:half]) for ids in split], True, padding_value=-1).to(self.device)

        read = self.pretrained.model(self._encode(prompt, endings.shape[1])[None], use_cache=True, logits_to_keep=1)
        read.cache.batch_repeat_interleave(len(candidates))
        rest = self.pretrained.model(endings.clamp(min=0), cache=read.cache).logits[:, :-1]
        logits = torch.cat([read.logits[:, -1:].expand(len(candidates), -1, -1), rest], 1)
        surprise = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), endings.flatten(), ignore_index=-1, reduction="none"
        )
        return dict(zip(candidates, (-surprise.view_as(endings).sum(1)).softmax(0).tolist(), strict=True))
