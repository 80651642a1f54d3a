/** Telling the user what a command would do, and what it did. */

import { Dialog, Notification } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import { Message } from '@lumino/messaging';
import React, { ReactElement, ReactNode, useState } from 'react';
import { flushSync } from 'react-dom';

import { messageOf } from '../client';
import { Banner, Grid } from '../components/parts';
import { Outcome } from '../records';

const TOAST_MS = 5000;
// JupyterLab cuts a longer message short.
const TOAST_CHARACTERS = 140;

/**
 * A dialog's body, drawn at once. A dialog waits for a plain `ReactWidget` until the browser is
 * idle, and only then takes the focus. On a busy page, keys would go to what lies behind it.
 */
class Body extends ReactWidget {
  constructor(private readonly element: ReactElement) {
    super();
  }

  protected render(): ReactElement {
    return this.element;
  }

  protected onUpdateRequest(message: Message): void {
    flushSync(() => super.onUpdateRequest(message));
    this.renderPromise = undefined;
  }
}

/** Show an account. True if the user takes the `action`. */
export async function ask(
  title: string,
  outcome: Outcome,
  action?: Dialog.IButton
): Promise<boolean> {
  const { summary, notes, details } = outcome;
  const body = new Body(
    <div className="injectlab-Account">
      {[summary, ...notes].map((line, index) => (
        <p key={index}>{line}</p>
      ))}
      {!!details?.length && <Grid label="Details" rows={details} />}
    </div>
  );
  const buttons = action
    ? [Dialog.cancelButton(), action]
    : [Dialog.cancelButton({ label: 'Close' })];
  const defaultButton = action?.displayType === 'warn' ? 0 : buttons.length - 1;
  return (await new Dialog({ title, body, buttons, defaultButton }).launch()).button.accept;
}

/** Show that the work is under way, and then its account, with the project that it was in. */
export async function report(
  doing: string,
  work: Promise<Outcome>,
  project?: string
): Promise<void> {
  const title = project ? `${doing} in ${project}` : doing;
  const outcome = await whileShowing(title, work);
  const details = { label: 'Details', callback: () => void ask(title, outcome) };
  const text =
    (project ? `Project ${project}: ` : '') + [outcome.summary, ...outcome.notes].join('\n');
  const isCut = text.length > TOAST_CHARACTERS;
  Notification.success(text, {
    autoClose: TOAST_MS * (isCut ? 2 : 1),
    actions: isCut ? [details] : []
  });
}

/** Work that ends at once shows nothing. */
export async function whileShowing<T>(doing: string, work: Promise<T>): Promise<T> {
  let id: string | undefined;
  const show = () => (id = Notification.emit(`${doing}…`, 'in-progress', { autoClose: false }));
  const timer = setTimeout(show, 500);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    if (id) {
      Notification.dismiss(id);
    }
  }
}

/** Tab goes round the fields both ways. JupyterLab's own dialog does not go round backwards. */
class FormDialog extends Dialog<unknown> {
  handleEvent(event: Event): void {
    if (event instanceof KeyboardEvent && event.key === 'Tab') {
      const stops = [
        ...this.node.querySelectorAll<HTMLElement>('input, select, .jp-Dialog-footer button')
      ];
      const [leaving, arriving] = event.shiftKey ? [0, -1] : [-1, 0];
      if (event.target === stops.at(leaving)) {
        event.preventDefault();
        return stops.at(arriving)?.focus();
      }
    }
    super.handleEvent(event);
  }
}

export interface FormProps<T> {
  value: T;
  change: (changes: Partial<T>) => void;
}

/**
 * Show a form until it is cancelled or `submit` returns true. A failure, or a change of mind,
 * brings the form back as it was filled in.
 */
export async function fillIn<T>(options: {
  title: string;
  action: string;
  initial: T;
  draw: (props: FormProps<T>) => ReactNode;
  submit: (value: T) => Promise<boolean>;
}): Promise<void> {
  let latest = options.initial;
  let problem: string | undefined;
  function Form() {
    const [value, setValue] = useState(latest);
    return (
      <div className="injectlab-Form">
        {problem && <Banner tone="error">{problem}</Banner>}
        {options.draw({ value, change: changes => setValue((latest = { ...value, ...changes })) })}
      </div>
    );
  }
  for (;;) {
    const { button } = await new FormDialog({
      title: options.title,
      body: new Body(<Form />),
      buttons: [Dialog.cancelButton(), Dialog.okButton({ label: options.action })],
      focusNodeSelector: 'input'
    }).launch();
    problem = undefined;
    try {
      if (!button.accept || (await options.submit(latest))) {
        return;
      }
    } catch (error) {
      problem = messageOf(error);
    }
  }
}
