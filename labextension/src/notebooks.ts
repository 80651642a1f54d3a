import { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { INotebookTracker, NotebookActions, NotebookPanel } from '@jupyterlab/notebook';
import { MimeData } from '@lumino/coreutils';
import { Drag } from '@lumino/dragdrop';

import { Cell, LOAD, newProjectName, placeOf, realmOf, sourceOf } from './magics';
import { Model } from './model';

const CELLS = 'application/vnd.jupyter.cells';

/** The way into a notebook: by a new cell, which the user can read, keep and run again. */
export class Notebooks {
  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly tracker: INotebookTracker,
    private readonly model: Model
  ) {}

  /** Add the cell to the current notebook, or to a new one if that is not in Python. */
  async insert(cell: Cell, { run = this.model.settings.runInsertedCells } = {}): Promise<void> {
    const current = this.tracker.currentWidget;
    const isPython =
      current && ['python', ''].includes(current.context.model.defaultKernelLanguage);
    const panel = isPython ? current : await this.create();
    await Promise.all([panel.context.ready, this.model.current()]);
    const { content, context, sessionContext } = panel;
    // An empty cell is where the user is about to go on, so it stays below.
    const below = content.activeCell?.model.sharedModel.getSource() ? 1 : 0;
    const index = placeOf(
      this.model,
      cell,
      codeOf(panel),
      Math.max(content.activeCellIndex, 0) + below
    );
    context.model.sharedModel.insertCell(index, this.json(cell, panel, index));
    content.deselectAll();
    content.activeCellIndex = index;
    this.app.shell.activateById(panel.id);
    // It rejects if a later scroll overtakes it, which is no failure.
    void content.scrollToItem(index).catch(() => undefined);
    if (run) {
      const added = content.activeCell!; // Another may be active by the time the kernel is.
      await sessionContext.ready;
      // The cell above that loads the magics may not have been run in this kernel.
      sessionContext.session?.kernel?.requestExecute({ code: LOAD, silent: true });
      await NotebookActions.runCells(content, [added], sessionContext);
    }
  }

  /** Carry the cell with the pointer, to be dropped between the cells of any notebook. */
  async drag(cell: Cell, { clientX, clientY }: MouseEvent): Promise<void> {
    const mimeData = new MimeData();
    mimeData.setData(CELLS, []);
    // What the cell must begin with is known only once it is known where it lands.
    const fill = ({ target }: Event) => {
      const isHit = ({ node }: { node: Node }) => node.contains(target as Node);
      const panel = this.tracker.find(isHit);
      if (panel) {
        const index = panel.content.widgets.findIndex(isHit);
        mimeData.setData(CELLS, [this.json(cell, panel, index < 0 ? Infinity : index)]);
      }
    };
    const dragImage = document.createElement('div');
    dragImage.className = 'injectlab-DragImage';
    dragImage.textContent = cell.line;
    document.addEventListener('lm-drop', fill, true);
    await new Drag({ mimeData, dragImage, proposedAction: 'copy' }).start(clientX, clientY);
    document.removeEventListener('lm-drop', fill, true);
  }

  private create(): Promise<NotebookPanel> {
    return this.app.commands.execute('notebook:create-new', {
      kernelName: 'python3'
    }) as Promise<NotebookPanel>;
  }

  private json(cell: Cell, panel: NotebookPanel, index: number) {
    const above = codeOf(panel).slice(0, index).join('\n');
    const realm = realmOf(above);
    if (realm && realm !== this.model.overview?.realm) {
      Notification.warning(`This notebook has switched to realm ${realm}; the sidebar has not.`, {
        autoClose: 8000
      });
    }
    const code: string[] = [];
    this.tracker.forEach(open => code.push(...codeOf(open)));
    const newProject = newProjectName(this.model, panel.title.label, code.join('\n'));
    const source = sourceOf(this.model, cell, above, newProject);
    return { cell_type: 'code', source, metadata: { trusted: true } };
  }
}

function codeOf({ context }: NotebookPanel): string[] {
  const { cells } = context.model.sharedModel;
  return cells.map(cell => (cell.cell_type === 'code' ? cell.getSource() : ''));
}
