import { JupyterFrontEnd } from '@jupyterlab/application';
import { showErrorMessage } from '@jupyterlab/apputils';
import {
  LabIcon,
  addIcon,
  bellIcon,
  checkIcon,
  deleteIcon,
  folderIcon,
  notebookIcon,
  refreshIcon,
  treeViewIcon
} from '@jupyterlab/ui-components';
import { ReadonlyPartialJSONObject } from '@lumino/coreutils';

import { destroy, refresh, showChanges, setMemoryMap, verify } from './actions/changing';
import { Need, complete } from './actions/choosing';
import * as obstacles from './actions/obstacles';
import { createPackage } from './actions/publishing';
import { switchContainer } from './actions/switching';
import { messageOf } from './client';
import { Services } from './components/live';
import { injectIcon, lineageIcon, packageIcon, switchIcon } from './icons';
import { Commands } from './ids';
import { injecting, managing, opening } from './magics';
import { Subject, subjectOf } from './subject';
import { Tab } from './views';

interface Action {
  label: string;
  icon?: LabIcon;
  needs?: Need[];
  obstacle?: obstacles.Obstacle;
  run: (subject: Subject) => Promise<void>;
}

export type Tabs = Record<'package' | 'project' | 'lineage', Tab>;

export function addCommands(app: JupyterFrontEnd, services: Services, tabs: Tabs): void {
  const { model } = services;
  // Taken at the click, since a poll may redraw the element while its menu is open.
  let clicked: Subject = {};
  window.addEventListener('contextmenu', e => (clicked = subjectOf(e.target as Element)), true);
  const subjectIn = (args: ReadonlyPartialJSONObject): Subject => {
    if (args.from === 'menu') {
      return clicked;
    }
    if (args.from === 'toolbar') {
      // The buttons are for the package or project as a whole, whichever table is shown.
      return args.tab ? { ...tabs[args.tab as keyof Tabs].subject, table: undefined } : {};
    }
    return args.from === 'focus' ? subjectOf(document.activeElement) : args;
  };
  for (const [id, action] of Object.entries(actions(services, tabs))) {
    const { label, icon, needs = [], obstacle, run } = action;
    const refusal = (args: ReadonlyPartialJSONObject) =>
      !!args.from && (obstacles.gone(model, subjectIn(args)) || obstacle?.(model, subjectIn(args)));
    const title = label.replace('…', '');
    app.commands.addCommand(id, {
      label,
      caption: args => refusal(args) || title,
      icon: args => (args.isPalette ? undefined : icon),
      isVisible: args => args.from !== 'menu' || !refusal(args),
      isEnabled: args => !refusal(args),
      execute: async args => {
        try {
          const { package: name, version, project, table } = subjectIn(args);
          const given = { package: name, version, project, table };
          const subject = await complete(model, title, given, needs, obstacle);
          await (subject && run(subject));
        } catch (error) {
          void showErrorMessage(title, messageOf(error));
        }
        model.refresh();
      }
    });
    model.changed.connect(() => app.commands.notifyCommandChanged(id));
  }
}

function actions({ model, notebooks }: Services, tabs: Tabs): Record<string, Action> {
  const removing =
    (verb: 'Delete' | 'Detach', command: string, field?: 'package' | 'project' | 'table') =>
    (subject: Subject) => {
      const named = field ? { name: subject[field] } : {};
      const project = field === 'project' ? undefined : subject.project;
      return destroy(model, verb, { command, project, arguments: named });
    };
  return {
    [Commands.createPackage]: {
      label: 'Create Package…',
      icon: addIcon,
      obstacle: obstacles.nothingToPublish,
      run: subject => createPackage(model, subject)
    },
    [Commands.inject]: {
      label: 'Inject into Notebook',
      icon: injectIcon,
      needs: ['package'],
      obstacle: obstacles.notInjectable,
      run: subject => notebooks.insert(injecting(subject))
    },
    [Commands.openPackage]: {
      label: 'Open Package',
      icon: packageIcon,
      needs: ['package'],
      obstacle: obstacles.fromFile,
      run: ({ project, table, ...ref }) => tabs.package.open(project ? ref : { ...ref, table })
    },
    [Commands.verify]: {
      label: 'Verify Package',
      icon: checkIcon,
      needs: ['package'],
      run: subject => verify(model, subject)
    },
    [Commands.switch]: {
      label: 'Switch Container…',
      icon: switchIcon,
      obstacle: obstacles.notSwitchable,
      run: subject => switchContainer(model, subject)
    },
    [Commands.addMemoryMap]: {
      label: 'Add Memory Map',
      needs: ['package'],
      obstacle: obstacles.notMappable(true),
      run: subject => setMemoryMap(model, subject, true)
    },
    [Commands.dropMemoryMap]: {
      label: 'Drop Memory Map',
      needs: ['package'],
      obstacle: obstacles.notMappable(false),
      run: subject => setMemoryMap(model, subject, false)
    },
    [Commands.deletePackage]: {
      label: 'Delete Package…',
      icon: deleteIcon,
      needs: ['package'],
      obstacle: obstacles.notDeletable,
      run: removing('Delete', 'delete_package', 'package')
    },
    [Commands.openProject]: {
      label: 'Open Project',
      icon: folderIcon,
      needs: ['project'],
      run: ({ project, table }) => tabs.project.open({ project, table })
    },
    [Commands.useProject]: {
      label: 'Use Project in Notebook',
      icon: notebookIcon,
      needs: ['project'],
      run: ({ project }) => notebooks.insert(opening(project))
    },
    [Commands.startProject]: {
      label: 'Start a Project',
      run: () => notebooks.insert(opening())
    },
    [Commands.changes]: {
      label: 'Show Changed Dependencies',
      icon: bellIcon,
      needs: ['project'],
      obstacle: obstacles.unchanged,
      run: subject => showChanges(model, subject)
    },
    [Commands.refresh]: {
      label: 'Refresh Dependencies',
      icon: refreshIcon,
      needs: ['project'],
      obstacle: obstacles.nothingToRefresh,
      run: subject => refresh(model, subject)
    },
    [Commands.metadataManager]: {
      label: 'Open Metadata Manager',
      icon: treeViewIcon,
      needs: ['project'],
      obstacle: obstacles.unlisted,
      run: subject => notebooks.insert(managing(subject), { run: true })
    },
    [Commands.detachTable]: {
      label: 'Detach Table…',
      needs: ['project', 'injected table'],
      run: removing('Detach', 'detach_table', 'table')
    },
    [Commands.detachPackage]: {
      label: 'Detach Package…',
      needs: ['project', 'input'],
      run: removing('Detach', 'detach_package', 'package')
    },
    [Commands.detachAll]: {
      label: 'Detach All Tables…',
      needs: ['project'],
      obstacle: obstacles.nothingInjected,
      run: removing('Detach', 'detach_all_tables')
    },
    [Commands.dropTable]: {
      label: 'Delete Table…',
      icon: deleteIcon,
      needs: ['project', 'local table'],
      obstacle: obstacles.locked,
      run: removing('Delete', 'drop_table', 'table')
    },
    [Commands.deleteProject]: {
      label: 'Delete Project…',
      icon: deleteIcon,
      needs: ['project'],
      obstacle: obstacles.locked,
      run: removing('Delete', 'delete_project', 'project')
    },
    [Commands.lineage]: {
      label: 'Show Lineage',
      icon: lineageIcon,
      run: ({ project, package: name }) => tabs.lineage.open({ project, package: name })
    }
  };
}
