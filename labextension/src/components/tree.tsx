import { caretDownIcon, caretRightIcon, ellipsesIcon } from '@jupyterlab/ui-components';
import React, { ReactNode, useLayoutEffect, useRef, useState } from 'react';

import { Subject, carrying } from '../subject';
import { RowButton } from './parts';

export interface TreeRow {
  key: string;
  label: string;
  level: 1 | 2;
  /** How many lines of text it has. */
  lines: number;
  subject?: Subject;
  /** Set on a row that has children to show and hide. */
  branch?: { isOpen: boolean; toggle: () => void };
  open: () => void;
  drag?: (event: MouseEvent) => void;
  draw: () => ReactNode;
}

// In em, so that rows follow the interface's font size.
const LINE = 1.4;
const PADDING = 0.45;
const OVERSCAN = 20;

const DRAG_PIXELS = 5;

/** A tree that draws only the rows in sight, and the one that has the keyboard's focus. */
export function Tree({ label, rows }: { label: string; rows: TreeRow[] }) {
  const node = useRef<HTMLDivElement>(null);
  const wantsFocus = useRef(false);
  const [sight, setSight] = useState({ from: 0, to: 60 });
  const [activeKey, setActiveKey] = useState<string>();
  const active = Math.max(
    0,
    rows.findIndex(row => row.key === activeKey)
  );

  const measure = (element: HTMLElement) => {
    const em = parseFloat(getComputedStyle(element).fontSize);
    const { scrollTop, clientHeight } = element;
    setSight({ from: scrollTop / em, to: (scrollTop + clientHeight) / em });
  };
  useLayoutEffect(() => {
    const element = node.current!;
    const observer = new ResizeObserver(() => measure(element));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (wantsFocus.current) {
      wantsFocus.current = false;
      node.current!.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    }
  });

  const onKeyDown = (event: React.KeyboardEvent) => {
    const action = keyAction(event.key, rows, active);
    if (action !== undefined) {
      event.preventDefault();
    }
    if (typeof action === 'function') {
      action();
    } else if (action !== undefined) {
      const index = Math.min(Math.max(action, 0), rows.length - 1);
      wantsFocus.current = index !== active;
      setActiveKey(rows[index]?.key);
    }
  };

  let bottom = 0;
  const drawn = rows.map((row, index) => {
    const top = bottom;
    bottom += row.lines * LINE + PADDING * Math.min(row.lines, 2);
    const isNear = bottom > sight.from - OVERSCAN && top < sight.to + OVERSCAN;
    return (
      (isNear || index === active) && (
        <div
          key={row.key}
          className="injectlab-Row"
          style={{ top: `${top}em`, height: `${bottom - top}em` }}
          role="treeitem"
          aria-label={row.label}
          aria-level={row.level}
          aria-expanded={row.branch?.isOpen}
          aria-selected={row.key === activeKey}
          tabIndex={index === active ? 0 : -1}
          {...(row.subject && carrying(row.subject))}
          onFocus={() => setActiveKey(row.key)}
          onClick={row.branch?.toggle ?? row.open}
          onMouseDown={event => row.drag && event.button === 0 && whenDragged(event, row.drag)}
        >
          {row.branch && <Caret isOpen={row.branch.isOpen} />}
          {row.draw()}
        </div>
      )
    );
  });
  return (
    <div
      ref={node}
      className="injectlab-Tree"
      role="tree"
      aria-label={label}
      onScroll={event => measure(event.currentTarget)}
      onKeyDown={onKeyDown}
    >
      <div role="none" style={{ height: `${bottom}em` }}>
        {drawn}
      </div>
    </div>
  );
}

/** Opens the context menu of the row that it is in. */
export function MenuButton() {
  const open = (button: HTMLElement) => {
    const { left: clientX, bottom: clientY } = button.getBoundingClientRect();
    const options = { bubbles: true, cancelable: true, clientX, clientY };
    button.dispatchEvent(new MouseEvent('contextmenu', options));
  };
  return <RowButton label="More actions" icon={ellipsesIcon} onClick={open} />;
}

function Caret({ isOpen }: { isOpen: boolean }) {
  const icon = isOpen ? caretDownIcon : caretRightIcon;
  return <icon.react tag={null} />;
}

/** The index of the row to go to, or something to do. */
function keyAction(key: string, rows: TreeRow[], at: number): number | (() => void) | undefined {
  const { branch, open } = rows[at] ?? {};
  const parent = rows.findLastIndex((row, index) => index <= at && row.level === 1);
  return {
    ArrowDown: at + 1,
    ArrowUp: at - 1,
    PageDown: at + 10,
    PageUp: at - 10,
    Home: 0,
    End: rows.length,
    ArrowRight: branch && !branch.isOpen ? branch.toggle : at + Number(rows[at + 1]?.level === 2),
    ArrowLeft: branch?.isOpen ? branch.toggle : parent,
    Enter: open,
    ' ': branch?.toggle ?? open
  }[key];
}

function whenDragged(press: React.MouseEvent, drag: (event: MouseEvent) => void): void {
  const pressed = new AbortController();
  const onMove = (event: MouseEvent) => {
    if (Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG_PIXELS) {
      pressed.abort();
      drag(event);
    }
  };
  document.addEventListener('mousemove', onMove, { signal: pressed.signal });
  document.addEventListener('mouseup', () => pressed.abort(), { signal: pressed.signal });
}
