"""The text form of components, as written in Python: `Posterior(0.9) | MaxItems(20)`.

Commands, study files, saved sessions and the service all use it. The text is parsed, never
executed, and can name only registered classes.
"""

import ast
import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Literal
lazy from importlib.metadata import entry_points

from diagnose.components.rule import CompositeRule
from diagnose.errors import PolicyError, suggest_name

type ComponentKind = Literal["scorer", "selector", "rule", "population"]

MAX_TEXT_LENGTH = 2_000_000
_REQUIRED_METHODS: dict[ComponentKind, str] = {
    "scorer": "scores",
    "selector": "worth",
    "rule": "met",
    "population": "cohort",
}
_REGISTRY: dict[ComponentKind, dict[str, type]] = {kind: {} for kind in _REQUIRED_METHODS}


def get_component_kind(component: object) -> ComponentKind | None:
    """Return the interface that a component, or its class, implements."""
    for kind, method in _REQUIRED_METHODS.items():
        if hasattr(component, method):
            return kind
    return None


def register[C: type](cls: C) -> C:
    """Register a scorer, selector, rule or population class, so that text can name it.

    Args:
        cls: The class. It must keep each constructor argument as an attribute of the same name.

    Returns:
        The class, so that this can be used as a decorator.

    Raises:
        PolicyError: If it implements no interface, or another module has registered its name.
    """
    kind = get_component_kind(cls)
    if not kind:
        methods = ", ".join(_REQUIRED_METHODS.values())
        raise PolicyError(f"{cls.__name__} has none of the methods {methods}")
    key = _normalize_name(cls.__name__)
    existing = _REGISTRY[kind].get(key, cls)
    if existing.__module__ != cls.__module__:
        raise PolicyError(
            f"There is already a {kind} named {existing.__name__}; choose another name"
        )
    _REGISTRY[kind][key] = cls
    return cls


def list_components(kind: ComponentKind) -> list[type]:
    """Return the registered classes of a kind."""
    return list(_REGISTRY[kind].values())


def iter_components(component: Any) -> Iterator[Any]:
    """Yield a component and every component nested in it."""
    yield component
    if isinstance(component, CompositeRule):
        children: list[Any] = list(component.rules)
    else:
        children = [getattr(component, name, None) for name in _get_parameters(component.__class__)]
    for child in children:
        if get_component_kind(child):
            yield from iter_components(child)


def format_component(component: Any, *, explicit: bool = False) -> str:
    """Return the text form of a component.

    Args:
        component: The component, or a setting's value.
        explicit: Whether to give every setting by name, so that the text is certain to parse back.

    Raises:
        PolicyError: If `explicit` is set and the class is not registered.
    """
    if isinstance(component, CompositeRule):
        operands = []
        for rule in component.rules:
            text = format_component(rule, explicit=explicit)
            operands.append(f"({text})" if isinstance(rule, CompositeRule) else text)
        return f" {component.symbol} ".join(operands)
    kind = get_component_kind(component)
    if not kind:
        return _format_value(component)
    class_name = type(component).__name__
    if explicit and _normalize_name(class_name) not in _REGISTRY[kind]:
        raise PolicyError(
            f"{class_name} cannot be saved until it is registered; add @diagnose.register"
        )
    arguments = []
    for index, (name, parameter) in enumerate(_get_parameters(component.__class__).items()):
        value = getattr(component, name, parameter.default)
        is_threshold = index == 0 and isinstance(value, float)
        if (
            explicit
            or is_threshold
            or format_component(value) != format_component(parameter.default)
        ):
            text = format_component(value, explicit=explicit)
            arguments.append(f"{name}={text}" if explicit or index else text)
    return f"{class_name}({', '.join(arguments)})"


def _format_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return repr(dict(value))
    return repr(value.tolist() if hasattr(value, "tolist") else value)


def parse_component(
    text: str, kind: ComponentKind, variables: Mapping[str, Any] | None = None
) -> Any:
    """Build the component that `text` names. Letter case and empty parentheses are optional.

    Args:
        text: The text form.
        kind: The interface that it must implement.
        variables: Values for names that appear as arguments.

    Raises:
        PolicyError: If the text is invalid, or names an unknown component or setting.
    """
    try:
        if len(text) > MAX_TEXT_LENGTH:
            raise SyntaxError(f"it is over {MAX_TEXT_LENGTH:,} characters")
        return _build_component(ast.parse(text.strip(), mode="eval").body, kind, variables or {})
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise PolicyError(f"Cannot read the {kind} {text[:80]!r}: {cause}") from None


def _build_component(node: ast.expr, kind: ComponentKind, variables: Mapping[str, Any]) -> Any:
    match node:
        case ast.BinOp(left, ast.BitOr() | ast.BitAnd() as operator, right) if kind == "rule":
            first, second = (_build_component(side, kind, variables) for side in (left, right))
            return first | second if isinstance(operator, ast.BitOr) else first & second
        case ast.Name():
            return _build_component(ast.Call(node, [], []), kind, variables)
        case ast.Call(ast.Name(name), positional, keywords):
            cls = _find_class(name, kind)
            kwargs = {str(k.arg): _build_value(k.value, kind, variables) for k in keywords}
            for key in kwargs:
                if key not in _get_parameters(cls):
                    remedy = suggest_name(key, _get_parameters(cls))
                    raise PolicyError(f"{cls.__name__} has no setting {key!r}; {remedy}")
            args = [_build_value(value, kind, variables) for value in positional]
            bound = _get_signature(cls).bind(*args, **kwargs)
            return cls(*bound.args, **bound.kwargs)
    operators = ", joined by | or &" if kind == "rule" else ""
    raise ValueError(f"write it as Name(setting, ...){operators}")


def _build_value(node: ast.expr, kind: ComponentKind, variables: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Name) and node.id in variables:
        return variables[node.id]
    if isinstance(node, ast.Name | ast.Call):
        return _build_component(node, kind, variables)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(
            f"{ast.unparse(node)[:40]} is not a literal; quote ids, as in 'q1'"
        ) from None


def _find_class(name: str, kind: ComponentKind) -> type:
    key = _normalize_name(name)
    if key not in _REGISTRY[kind]:
        load_plugins()
    if key not in _REGISTRY[kind]:
        remedy = suggest_name(name, (cls.__name__ for cls in list_components(kind)))
        raise PolicyError(
            f"There is no {kind} named {name!r}; {remedy} (for a class of your own, use "
            "@diagnose.register, and import its module or list it as a diagnose.parts entry point)"
        )
    return _REGISTRY[kind][key]


@functools.cache
def load_plugins() -> None:
    """Import the modules that installed packages list under the entry point `diagnose.parts`."""
    for plugin in entry_points(group="diagnose.parts"):
        plugin.load()


@functools.cache
def _get_signature(cls: Any) -> inspect.Signature:
    return inspect.signature(cls)


@functools.cache
def _get_parameters(cls: Any) -> Mapping[str, inspect.Parameter]:
    return {
        name: parameter
        for name, parameter in _get_signature(cls).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _normalize_name(name: str) -> str:
    return name.casefold().replace("_", "")
