/** The fields of the dialogs' forms. */

import { HTMLSelect } from '@jupyterlab/ui-components';
import React, { useId } from 'react';

interface Field<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

export function Text(props: Field<string> & { placeholder?: string; suggestions?: string[] }) {
  const list = useId();
  return (
    <>
      <label>
        <span>{props.label}</span>
        <input
          className="jp-mod-styled"
          list={props.suggestions?.length ? list : undefined}
          placeholder={props.placeholder}
          spellCheck={false}
          value={props.value}
          onChange={event => props.onChange(event.target.value)}
        />
      </label>
      <datalist id={list}>
        {props.suggestions?.map(text => (
          <option key={text} value={text} />
        ))}
      </datalist>
    </>
  );
}

export function Select(props: Field<string> & { options: string[]; placeholder?: string }) {
  const id = useId();
  return (
    <div>
      <label htmlFor={id}>
        <span>{props.label}</span>
      </label>
      <HTMLSelect
        id={id}
        value={props.value}
        onChange={event => props.onChange(event.target.value)}
      >
        {props.placeholder && (
          <option value="" disabled>
            {props.placeholder}
          </option>
        )}
        {props.options.map(text => (
          <option key={text} value={text}>
            {text}
          </option>
        ))}
      </HTMLSelect>
    </div>
  );
}

export function Check({ label, value, onChange }: Field<boolean>) {
  return (
    <label className="injectlab-Check">
      <input type="checkbox" checked={value} onChange={event => onChange(event.target.checked)} />
      {label}
    </label>
  );
}

/** Some of the `names`. Null is all of them, and any that come later. */
export function Choices(props: Field<string[] | null> & { names: string[]; stale?: string[] }) {
  const { names, value, onChange } = props;
  const chosen = new Set(value ?? names);
  return (
    <fieldset>
      <legend>
        {props.label} ({names.filter(name => chosen.has(name)).length} of {names.length})
      </legend>
      <div>
        <Check
          label="All"
          value={names.every(name => chosen.has(name))}
          onChange={all => onChange(all ? names : [])}
        />
        {names.map(name => (
          <Check
            key={name}
            label={props.stale?.includes(name) ? `${name} (stale)` : name}
            value={chosen.has(name)}
            onChange={on =>
              onChange(names.filter(other => (other === name ? on : chosen.has(other))))
            }
          />
        ))}
      </div>
      <Check
        label={`All, and ${props.label.toLowerCase()} added later too`}
        value={!value}
        onChange={later => onChange(later ? null : names)}
      />
    </fieldset>
  );
}
