"""Making pipelines and triggers from templates with parameters."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import msgspec
import polars as pl

from injectlab.arguments import Role
from injectlab.errors import InputError, not_found
from injectlab.flows.products.pipelines import add_pipeline, add_trigger
from injectlab.flows.scheduling.calls import MAX_BYTES, to_json_values
from injectlab.results import Outcome, combine_steps, listing
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.products import Template
from injectlab.wording import quoted

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_SECTIONS: dict[str, Callable[..., Outcome]] = {"pipeline": add_pipeline, "trigger": add_trigger}


def add_pipeline_template(
    project: OpenProject, /, name: str, definition: Annotated[str | Mapping[str, Any], Role.BODY]
) -> Outcome:
    """Store the arguments for a pipeline, a trigger or both, with ${parameter} in their texts.

    Args:
        name: The template.
        definition: TOML or a mapping. Its sections pipeline and trigger hold the arguments of
            add_pipeline and add_trigger, and defaults holds the parameters' defaults.

    Returns:
        An outcome that names the template's parameters.

    Raises:
        InputError: The definition is not valid, is too long, or holds a password.
    """
    template = _parse(name, definition)
    project.change(lambda draft: draft.put(template))
    takes = quoted(_parameters(template)) or "no parameters"
    return Outcome(f'Stored pipeline template "{name}", which takes {takes}.')


def use_pipeline_template(project: OpenProject, template: str, /, **parameters: Any) -> Outcome:
    """Make a template's pipeline and trigger, together or not at all.

    Args:
        template: The template.
        parameters: A value for each ${parameter} that has no default.

    Returns:
        An outcome that describes the pipeline and the trigger.

    Raises:
        NotFoundError: There is no such template, parameter or entity.
        InputError: A parameter is missing, or its value cannot be used.
    """
    with project.transaction():
        stored = project.state().require(Template, template)
        known = _parameters(stored)
        for name in parameters.keys() - set(known):
            raise not_found("parameter", name, known, where=f'template "{template}"')
        values = stored.defaults | to_json_values(parameters, "parameters")
        if missing := [name for name in known if name not in values]:
            raise InputError(f'Template "{template}" needs {quoted(missing)}. Pass it by name.')
        pipeline = _substitute(stored.pipeline, values)
        calls = {"pipeline": pipeline, "trigger": _substitute(stored.trigger, values)}
        steps = [
            _call(project, stored, section, calls[section]) for section in calls if calls[section]
        ]
    return combine_steps(steps)


def drop_pipeline_template(project: OpenProject, /, name: str) -> Outcome:
    """Remove a template. What was made from it stays.

    Args:
        name: The template.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such template.
    """
    project.change(lambda draft: draft.remove(Template, draft.require(Template, name).name))
    return Outcome(f'Dropped pipeline template "{name}".')


def pipeline_templates(project: OpenProject, /) -> pl.DataFrame:
    """List the templates for pipelines and triggers, with their parameters.

    Returns:
        One row per template, with what it makes, its parameters and their defaults.
    """
    rows = [
        (t.name, [s for s in _SECTIONS if getattr(t, s)], _parameters(t), _json(t.defaults))
        for t in project.state().all(Template)
    ]
    lists = dict.fromkeys(["makes", "parameters"], pl.List(pl.String))
    return listing(rows, {"name": pl.String, **lists, "defaults": pl.String})


def _parse(name: str, definition: str | Mapping[str, Any]) -> Template:
    import tomllib

    try:
        if isinstance(definition, str) and len(definition) > MAX_BYTES:
            raise ValueError(f"it is longer than {MAX_BYTES:,} characters")
        given = tomllib.loads(definition) if isinstance(definition, str) else definition
        sections = to_json_values(given, f'definition of template "{name}"')
        for section in sections.keys() - {"defaults", *_SECTIONS}:
            raise ValueError(f'"{section}" is not a section')
        template = msgspec.convert({**sections, "name": name}, Template)
        if template.pipeline and template.trigger:
            made = dict.fromkeys(["name", "pipeline"], template.pipeline.get("name"))
            template = msgspec.structs.replace(template, trigger=made | template.trigger)
        if not (template.pipeline or template.trigger):
            raise ValueError("it makes nothing")
        for section, command in _SECTIONS.items():
            if arguments := getattr(template, section):
                inspect.signature(command).bind(None, **arguments)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f'Template "{name}" is not valid: {error}. Give it a section [pipeline] with the '
            "arguments of add_pipeline, one [trigger] with those of add_trigger, or both."
        ) from None
    return template


def _parameters(template: Template) -> list[str]:
    return list(dict.fromkeys(_PLACEHOLDER.findall(_json([template.pipeline, template.trigger]))))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _substitute(value: Any, values: Mapping[str, Any], *, is_sql: bool = False) -> Any:
    """Fill in placeholders. A text that is only a placeholder takes the value with its type."""

    def spelled(found: re.Match[str]) -> str:
        text = str(values[found[1]])
        if is_sql and not re.fullmatch(r"\w+", text):
            raise InputError(
                f"{text!r} cannot stand for {found[0]} in SQL, where only a plain name can. Put "
                f"the value in the pipeline's parameters, and write :{found[1]}."
            )
        return text

    if isinstance(value, dict):
        return {
            _PLACEHOLDER.sub(spelled, key): _substitute(
                inner, values, is_sql=is_sql or key == "sql"
            )
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_substitute(inner, values, is_sql=is_sql) for inner in value]
    if not isinstance(value, str):
        return value
    whole = _PLACEHOLDER.fullmatch(value)
    return values[whole[1]] if whole and not is_sql else _PLACEHOLDER.sub(spelled, value)


def _call(
    project: OpenProject, template: Template, section: str, arguments: dict[str, Any]
) -> Outcome:
    try:
        return _SECTIONS[section](project, **arguments)
    except (TypeError, AttributeError) as error:
        raise InputError(
            f'The {section} of template "{template.name}" has a value of the wrong type: {error}. '
            "Correct the template or its parameters."
        ) from error
