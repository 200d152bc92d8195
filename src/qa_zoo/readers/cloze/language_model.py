"""A pretrained causal language model as a zero-shot baseline, scored on whole words."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from qa_zoo.data.text.tokenizer import pieces
from qa_zoo.errors import InputError
from qa_zoo.layers.pretrained import Pretrained, encodable
from qa_zoo.readers.base import Reader
from qa_zoo.tasks.cloze.completion import CompletionTask, Prompt

_MAX_WORD_TOKENS = 12  # in subword tokens


class LanguageModelReader(Reader[list[Prompt]]):
    """Decodes the next word greedily or, given candidates, ranks them by the completed sentence's probability.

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
        open_ended = [prompt for prompt in batch if not prompt.candidates]
        generated = iter(self._generate(open_ended) if open_ended else [])
        return [self._rank_candidates(prompt) if prompt.candidates else next(generated) for prompt in batch]

    def _encode(self, prompt: Prompt, reserved: int) -> Tensor:
        """Tokenise the text before the blank. Its final space belongs to the answer's first subword.

        An empty prompt becomes a line break, since the model needs a token to condition on. `reserved` positions are
        left free for what follows.
        """
        ids = self.pretrained.tokenizer(encodable(prompt.before.rstrip(" ") or "\n"))["input_ids"]
        keep = max(1, self.pretrained.limit - reserved)
        if len(ids) > keep:
            self.tally["passages were too long for the language model, which read only their ends"] += 1
        return torch.tensor(ids[-keep:], device=self.device)

    def _generate(self, prompts: list[Prompt]) -> list[dict[str, float]]:
        """Decode greedily until a subword starts something after the first word."""
        encoded = [self._encode(prompt, _MAX_WORD_TOKENS) for prompt in prompts]
        ids = pad_sequence(encoded, batch_first=True, padding_side="left")
        mask = pad_sequence([torch.ones_like(row) for row in encoded], batch_first=True, padding_side="left")
        answers, probabilities = [""] * len(prompts), [1.0] * len(prompts)
        generated: dict[int, list[int]] = {row: [] for row in range(len(prompts))}
        cache = None
        for _ in range(_MAX_WORD_TOKENS):
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self.pretrained.model(
                ids,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            token_probabilities, next_tokens = output.logits[:, -1].softmax(1).max(1)
            unfinished = []
            for index, (row, token_probability, token) in enumerate(
                zip(list(generated), token_probabilities.tolist(), next_tokens.tolist(), strict=True)
            ):
                generated[row].append(token)
                text = self.pretrained.tokenizer.decode(generated[row], clean_up_tokenization_spaces=False).lstrip()
                word = "".join(pieces(text)[:1])
                if word != answers[row] or not word:
                    answers[row], probabilities[row] = word, probabilities[row] * token_probability
                if text.rstrip("-'\u2019\ufffd") in (word, word.rstrip("\ufffd")):  # "well-" may yet be "well-known"
                    unfinished.append(index)
                else:
                    del generated[row]
            if not unfinished:
                break
            keep, cache = torch.tensor(unfinished, device=self.device), output.cache
            cache.batch_select_indices(keep)
            ids, mask = next_tokens[keep, None], torch.nn.functional.pad(mask[keep], (0, 1), value=1)
        return [{answer: probability} for answer, probability in zip(answers, probabilities, strict=True)]

    def _rank_candidates(self, prompt: Prompt) -> dict[str, float]:
        """Run the passage once, and score every candidate's ending of the sentence from its key-value cache."""
        candidates = list(dict.fromkeys(prompt.candidates))
        space = " " if prompt.before.endswith(" ") else ""
        texts = [encodable(f"{space}{candidate}{prompt.after}") for candidate in candidates]
        ending_ids = self.pretrained.tokenizer(texts, add_special_tokens=False)["input_ids"]
        if max(map(len, ending_ids)) > (half := self.pretrained.limit // 2):
            self.tally["questions went on too long after the blank, and were cut short"] += 1
        endings = pad_sequence([torch.tensor(ids[:half]) for ids in ending_ids], True, padding_value=-1).to(self.device)

        prefix = self.pretrained.model(self._encode(prompt, endings.shape[1])[None], use_cache=True, logits_to_keep=1)
        prefix.cache.batch_repeat_interleave(len(candidates))
        ending_logits = self.pretrained.model(endings.clamp(min=0), cache=prefix.cache).logits[:, :-1]
        logits = torch.cat([prefix.logits[:, -1:].expand(len(candidates), -1, -1), ending_logits], 1)
        token_losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), endings.flatten(), ignore_index=-1, reduction="none"
        )
        return dict(zip(candidates, (-token_losses.view_as(endings).sum(1)).softmax(0).tolist(), strict=True))
