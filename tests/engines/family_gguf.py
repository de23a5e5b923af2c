"""A family's reciter as a GGUF file, for llama.cpp.

Its next token depends only on the last one, as in make_reciter.py. That cannot show where a prompt
that ends in markup leaves the model, or choose between an answer and a call. So each request also
gets a logit bias for what `Family.recite` would write after its prompt.
"""

import re
from itertools import pairwise

from families import ANSWER, LOST, THOUGHT
from gguf_file import CONTROL_TOKEN, USER_DEFINED_TOKEN
from make_reciter import Vocabulary, write_model

WORD = "|".join([*THOUGHT, *ANSWER, LOST])
CALL_TAG = r"</?tool_call>|<\|(?:tool_call:\w+|tool_calls|calls)\|>"
END = "</s>"
FIRST_BIAS, LATER_BIAS = 25, 10  # both far less than the 60 that a token gives its successor


def pieces_of(text):
    """Each word is a token, and so are a few tags, since some parsers see them in no other form.

    Other markup joins the word after it, so that no token comes twice in a recital.
    """
    text = re.sub(f"({THOUGHT[-1]}\\s*|{WORD})", "\\1\0", text)
    text = re.sub(r"(^|\0)(</[^\s<>]+>)(?!$)", "\\1\\2\0", text)
    if "<function=" in text or "<|tool_call:" in text:
        text = re.sub(rf"(?:(?<=\0)\s+|^\s+)?({CALL_TAG})", "\0\\1\0", text)
    return [piece for piece in text.split("\0") if piece]


class FamilyModel:
    def __init__(self, family, path):
        self.family, self.vocabulary = family, Vocabulary()
        self.end = self.vocabulary.add(END, CONTROL_TOKEN)
        self.vocabulary.add("<s>", CONTROL_TOKEN)
        self.vocabulary.word("zz")  # llama.cpp wants a merge
        self.tags = {it for it in family.markers() if re.match(f"</|{CALL_TAG}", it)} - {END}
        for tag in sorted(self.tags):
            self.vocabulary.add(tag, USER_DEFINED_TOKEN)
        steps = set(pairwise(self.tokens_of(LOST)))
        for calls in (False, True):
            whole = family.open + "".join(THOUGHT) + family.reply(calls)
            starts = {
                0,
                *(m.end() for m in re.finditer(rf"{WORD}|[>\]:\s]|assistant|thought", whole)),
            }
            for start in starts:
                steps.update(pairwise(self.tokens_of(whole[start:])))
        # After an empty thought the answer needs no blank.
        if (tag := family.close.strip()) in self.tags:
            steps.add((self.vocabulary.ids[tag], self.tokens_of(ANSWER[0])[0]))
        # A single byte is also a token of prompts, so it must lead nowhere.
        steps = sorted(step for step in steps if step[0] >= 256)
        write_model(path, self.vocabulary, steps, family.source(), ("<s>", END))

    def tokens_of(self, text):
        add = self.vocabulary.piece
        pieces = pieces_of(text)
        return [
            *(self.vocabulary.ids[it] if it in self.tags else add(it) for it in pieces),
            self.end,
        ]

    def logit_bias(self, prompt):
        first, *later = self.tokens_of(self.family.recite(prompt))
        return [[token, LATER_BIAS] for token in set(later) - {first}] + [[first, FIRST_BIAS]]
