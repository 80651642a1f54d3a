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

export function Select(props: Field<string> & { options: string[] }) {
  const id = useId();
  return (
    <div>
      <label htmlFor={id}>
        <span>{props.label}</span>
      </label>
      <HTMLSelect
        id={id}
        value={props.value}
        options={props.options}
        onChange={event => props.onChange(event.target.value)}
      />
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
export function Choices(props: Field<string[] | null> & { names: string[] }) {
  const { names, value, onChange } = props;
  const chosen = new Set(value ?? names);
  return (
    <fieldset>
      <legend>{props.label}</legend>
      <div>
        <Check
          label="All, now and later"
          value={!value}
          onChange={all => onChange(all ? null : [])}
        />
        {names.map(name => (
          <Check
            key={name}
            label={name}
            value={chosen.has(name)}
            onChange={on =>
              onChange(names.filter(other => (other === name ? on : chosen.has(other))))
            }
          />
        ))}
      </div>
    </fieldset>
  );
}
