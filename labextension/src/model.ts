import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';
import { Widget } from '@lumino/widgets';

import { Client, messageOf } from './client';
import { Container, Overview, Package, Project } from './records';

/** As in schema/plugin.json. */
export type Settings = {
  pollSeconds: number;
  sortBy: 'name' | 'newest' | 'consumers' | 'size';
  runInsertedCells: boolean;
};

/** The realm as it was last seen. It is kept current only while some widget that shows it is visible. */
export class Model {
  readonly changed = new Signal<this, void>(this);
  overview: Overview | null = null;
  /** Why the last look failed. The overview is then the last good one. */
  error: string | null = null;
  settings: Settings = { pollSeconds: 1.5, sortBy: 'name', runInsertedCells: false };
  /** Why each version that a tab has shown cannot be injected, if it cannot. */
  readonly closed = new Map<string, string | null>();

  private etag = '';
  private readonly watchers = new Set<Widget>();
  private readonly poll = new Poll({
    name: 'injectlab',
    factory: () => this.look(),
    standby: () => ([...this.watchers].some(widget => widget.isVisible) ? 'when-hidden' : true)
  });

  constructor(readonly client: Client) {
    this.configure(this.settings);
  }

  configure(settings: Settings): void {
    const interval = settings.pollSeconds * 1000;
    this.settings = settings;
    this.poll.frequency = { interval, backoff: true, max: Math.max(interval, 10_000) };
    this.refresh(); // The look that is due was timed by the old interval.
    this.changed.emit();
  }

  watchFor(widget: Widget): void {
    this.watchers.add(widget);
    widget.disposed.connect(() => this.watchers.delete(widget));
  }

  /** Look now, if anything is visible. */
  refresh(): void {
    void this.poll.refresh();
  }

  /** Look now, even if nothing is visible. */
  async current(): Promise<Overview> {
    await this.look();
    return this.overview!;
  }

  package(name?: string): Package | undefined {
    return this.overview?.packages?.find(found => found.name === name);
  }

  project(name?: string): Project | undefined {
    return this.overview?.projects.find(found => found.name === name);
  }

  container(name?: string): Container | undefined {
    return this.overview?.containers.find(found => found.name === name);
  }

  /** The overview tells only of latest versions, so a tab passes on what it learns of others. */
  noteClosed(ref: string, reason: string | null): void {
    if ((this.closed.get(ref) ?? null) !== reason) {
      this.closed.set(ref, reason);
      this.changed.emit();
    }
  }

  private async look(): Promise<void> {
    const { overview, error } = this;
    try {
      const news = await this.client.overview(this.etag);
      if (news) {
        ({ overview: this.overview, etag: this.etag } = news);
      }
      this.error = null;
    } catch (failure) {
      this.error = messageOf(failure);
      throw failure;
    } finally {
      if (overview !== this.overview || error !== this.error) {
        this.changed.emit();
      }
    }
  }
}
