import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import { Outcome, Overview, Views } from './records';

export interface Call {
  command: string;
  project?: string;
  arguments: Record<string, unknown>;
}

export type Query = Record<string, string | undefined>;

const NO_HANDLERS =
  'The injectlab server extension does not answer. If you have just installed injectlab, restart ' +
  'JupyterLab. Otherwise run: jupyter server extension enable injectlab';

/** The request was understood, but would break a rule or someone's work. */
export class Refusal extends Error {}

/** The server's handlers. A failure is an `Error` whose message is meant for the user. */
export class Client {
  constructor(private readonly server: ServerConnection.ISettings) {}

  /** The overview and its tag, or null if `etag` is still its tag. */
  async overview(etag: string): Promise<{ overview: Overview; etag: string } | null> {
    const response = await this.request('overview', { headers: { 'If-None-Match': etag } });
    if (response.status === 304) {
      return null;
    }
    const overview = (await response.json()) as Overview;
    return { overview, etag: response.headers.get('ETag') ?? '' };
  }

  async view<K extends keyof Views>(name: K, query: Query, signal: AbortSignal): Promise<Views[K]> {
    const given = Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]);
    const response = await this.request(`views/${name}?${new URLSearchParams(given)}`, { signal });
    return (await response.json()) as Views[K];
  }

  /** Run a command for real, unless its arguments ask for a dry run. */
  async run<T>({ command, ...call }: Call): Promise<{ result: T; notices: string[] }> {
    const body = JSON.stringify({ ...call, yes: true });
    const response = await this.request(`commands/${command}`, { method: 'POST', body });
    return (await response.json()) as { result: T; notices: string[] };
  }

  /** Run a command, and return its account of what it did, with any notices among the notes. */
  async outcome(call: Call): Promise<Outcome> {
    const { result, notices } = await this.run<Outcome | { news: Outcome }>(call);
    const outcome = 'news' in result ? result.news : result;
    // A notice repeats the notes that must not be missed, as its last lines.
    const isNew = (notice: string) =>
      !outcome.notes.some(note => note.includes(notice.split('\n').at(-1)!.trim()));
    return { ...outcome, notes: [...outcome.notes, ...notices.filter(isNew)] };
  }

  private async request(path: string, init: RequestInit): Promise<Response> {
    const url = `${URLExt.join(this.server.baseUrl, 'injectlab')}/${path}`;
    const response = await ServerConnection.makeRequest(url, init, this.server).catch(() => {
      throw new Error('The Jupyter server cannot be reached. Check that it is running.');
    });
    if (response.ok || response.status === 304) {
      return response;
    }
    const { message } = (await response.json().catch(() => ({}))) as { message?: string };
    const Failure = response.status === 409 ? Refusal : Error;
    throw new Failure(message ?? (response.status === 404 ? NO_HANDLERS : response.statusText));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
