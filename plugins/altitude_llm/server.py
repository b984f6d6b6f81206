"""Asking an OpenAI-compatible server, whose own client library retries and backs off."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from altitude_llm.prompt import Answer, Prompt
from framework import UserError, excerpt

# What a server may answer to a field that it doesn't know, or to a text that it won't take.
_REJECTED = (400, 413, 422, 501)
# The client doesn't validate a response, so one of another shape fails where it is used.
_NO_COMPLETION = (ValueError, LookupError, TypeError, AttributeError)
_MISCONFIGURED = {
    401: "Check the key in the variable that teacher.key_variable names.",
    403: "Check the key in the variable that teacher.key_variable names.",
    404: "Check teacher.name and teacher.base_url, which usually ends in /v1.",
}


class Server:
    """Asks the `model` at `base_url` the question of `prompt`.

    Attributes:
        last_problem: Why the latest question got no valid answer, without the key.
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        key: str,
        prompt: Prompt,
        fields: Mapping[str, Any],
        timeout: float,
        retries: int,
    ) -> None:
        import openai

        self.model, self.prompt, self.last_problem = model, prompt, ""
        self.host = urlsplit(base_url).netloc
        if not (key.isascii() and key.isprintable()):
            raise UserError(
                "The key has characters that no header can hold. Set its variable again."
            )
        self._key, self._has_answered = key, False
        fields = {"response_format": prompt.response_format(), **fields}
        self._fields = {name: value for name, value in fields.items() if value is not None}
        self.client = openai.OpenAI(
            base_url=base_url,
            api_key=key or "none",  # the library wants one, and local servers don't
            timeout=timeout,
            max_retries=retries,
            # A redirect would send the texts to another host than the user was told.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def ask(self, text: str) -> Answer:
        """The answer about `text`. A fault in the settings is a UserError."""
        import openai

        fields = dict(self._fields)
        while True:
            try:
                answer = self._answer(text, fields)
            except openai.APIStatusError as error:
                status = error.status_code
                self._note(f"status {status}, {error.message}")
                if status in _MISCONFIGURED or status < 400:
                    remedy = _MISCONFIGURED.get(status, "Give teacher.base_url its final address.")
                    raise UserError(f"The server said: {self.last_problem}. {remedy}") from None
                unknown = status in _REJECTED and _unknown_field(fields, error.message)
                if not unknown:
                    return Answer("failed")
                del fields[unknown]
            except (openai.OpenAIError, *_NO_COMPLETION) as error:
                self._note(str(error.__cause__ or error))
                if not self._has_answered:
                    raise UserError(
                        f"{self.host} gave no chat completion: {self.last_problem}. Check "
                        "teacher.base_url, and for a slow server raise teacher.timeout."
                    ) from None
                return Answer("failed")
            else:
                # Only a success shows that a rejected field was at fault, and not the text.
                self._fields, self._has_answered = fields, True
                return answer

    def unusable(self) -> UserError:
        """The error for a model none of whose answers is a class."""
        return UserError(
            f"No answer of {self.model} names a class{self.last_problem and '. The last: '}"
            f"{self.last_problem}. Describe the classes, add teacher.instructions, raise "
            "teacher.request.max_tokens for a model that reasons, or choose another teacher.name."
        )

    def _answer(self, text: str, fields: Mapping[str, Any]) -> Answer:
        messages: Any = self.prompt.messages(text)
        completion = self.client.chat.completions.create(
            model=self.model, messages=messages, extra_body=fields
        )
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            self._note("a refusal")
            return Answer("refused")
        cut_off = choice.finish_reason == "length"
        answer = self.prompt.parse(choice.message.content or "", complete=not cut_off)
        if answer.outcome != "labelled":
            cause = "a reply that teacher.request.max_tokens cut off"
            self._note(cause if cut_off else "a reply that names no class")
        return answer

    def _note(self, problem: str) -> None:
        self.last_problem = excerpt(problem.replace(self._key, "…") if self._key else problem, 300)


def _unknown_field(fields: Mapping[str, Any], message: str) -> str | None:
    """The optional field to try without: one that `message` names, or else structured output."""
    suspects = [name for name in fields if name in message] + ["response_format"]
    return next((name for name in suspects if name in fields), None)
