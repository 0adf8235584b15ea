"""Python source for users to copy. Values are inserted by `repr`, so text cannot become code."""

_MAX_LINE_LENGTH = 72


def format_call(function: str, /, *arguments: str, **options: object) -> str:
    """Format a call. `arguments` are source code, and `options` are values.

    >>> format_call("f", "x", name="it's", n=3)
    'f(x, name="it\\'s", n=3)'
    """
    parts = [*arguments, *(f"{name}={value!r}" for name, value in options.items())]
    single_line = f"{function}({', '.join(parts)})"
    if len(single_line) <= _MAX_LINE_LENGTH:
        return single_line
    return join_lines(f"{function}(", *(f"    {part}," for part in parts), ")")


def join_lines(*lines: str) -> str:
    return "\n".join(lines)
