/** Counts, sizes and times, written as the magics write them. */

import { Edition } from './records';

export function count(number: number, noun: string): string {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
}

export function size(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return step ? `${(bytes / 1000 ** step).toFixed(1)} ${'kMGT'[step - 1]}B` : `${bytes} B`;
}

export function dotted(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

/** `owner/project`, for one's own projects too. */
export function origin({ owner, source }: Edition): string {
  return source.includes('/') ? source : `${owner}/${source}`;
}
