import { ReactWidget } from '@jupyterlab/ui-components';
import { CommandRegistry } from '@lumino/commands';
import { Message } from '@lumino/messaging';
import React, { createContext, useContext, useEffect, useState } from 'react';

import { Query, messageOf } from '../client';
import { Model } from '../model';
import { Notebooks } from '../notebooks';
import { Views } from '../records';

export interface Services {
  model: Model;
  commands: CommandRegistry;
  notebooks: Notebooks;
}

const Context = createContext<Services | null>(null);

export function useServices(): Services {
  return useContext(Context)!;
}

/** A widget that is drawn again when the realm changes, and has it polled while it is visible. */
export class LiveWidget extends ReactWidget {
  constructor(
    private readonly services: Services,
    private readonly draw: () => React.ReactElement
  ) {
    super();
    this.addClass('injectlab-Live');
    services.model.watchFor(this);
    services.model.changed.connect(() => this.isVisible && this.update(), this);
  }

  protected onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    this.services.model.refresh();
  }

  protected onAfterShow(): void {
    this.update();
    this.services.model.refresh();
  }

  protected render(): React.ReactElement {
    return <Context.Provider value={{ ...this.services }}>{this.draw()}</Context.Provider>;
  }
}

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/**
 * A view, asked for again whenever the realm changes or can be reached again. Until the answer
 * comes, the last one stays if it is for the same query. A null query asks for nothing.
 *
 * A slow view has a `stamp`. It is asked for again only when that changes, and then dropped at once.
 */
export function useView<K extends keyof Views>(
  name: K,
  query: Query | null,
  stamp?: string
): Loaded<Views[K]> {
  const { client, overview, error: outage } = useServices().model;
  const key = JSON.stringify([query, stamp]);
  const edition = stamp ?? overview;
  const [loaded, setLoaded] = useState<Loaded<Views[K]> & { key?: string }>({});
  useEffect(() => {
    const wanted = new AbortController();
    const { signal } = wanted;
    const [asked] = JSON.parse(key) as [Query | null];
    if (asked && edition && !outage) {
      client.view(name, asked, signal).then(
        data => signal.aborted || setLoaded({ key, data }),
        error => signal.aborted || setLoaded({ key, error: messageOf(error) })
      );
    }
    return () => wanted.abort();
  }, [client, name, key, edition, outage]);
  return loaded.key === key ? loaded : { error: (query && outage) ?? undefined };
}
