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
import { createPackage, switchContainer } from './actions/publishing';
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
  /** Whether a subject's context menu should offer it. */
  suits?: (subject: Subject) => boolean;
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
    return args.from === 'focus' ? subjectOf(document.activeElement) : args;
  };
  for (const [id, action] of Object.entries(actions(services, tabs))) {
    const { label, icon, needs = [], suits, run } = action;
    const title = label.replace('…', '');
    app.commands.addCommand(id, {
      label,
      caption: title,
      icon: args => (args.isPalette ? undefined : icon),
      isVisible: args => args.from !== 'menu' || !suits || suits(subjectIn(args)),
      execute: async args => {
        try {
          const { package: name, version, project, table } = subjectIn(args);
          const given = { package: name, version, project, table };
          const subject = await complete(model, title, given, needs);
          await (subject && run(subject));
        } catch (error) {
          void showErrorMessage(title, messageOf(error));
        }
        model.refresh();
      }
    });
  }
}

function actions({ model, notebooks }: Services, tabs: Tabs): Record<string, Action> {
  const dependencies = ({ project }: Subject) => model.project(project)?.dependencies ?? [];
  const ownsSource = (subject: Subject) => !!model.project(model.package(subject.package)?.source);
  const isMapped = (subject: Subject) => !!model.package(subject.package)?.mapped;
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
      suits: subject => !!subject.project || ownsSource(subject),
      run: subject => createPackage(model, subject)
    },
    [Commands.inject]: {
      label: 'Inject into Notebook',
      icon: injectIcon,
      needs: ['package'],
      run: subject => notebooks.insert(injecting(subject, model.package(subject.package)?.source))
    },
    [Commands.openPackage]: {
      label: 'Open Package',
      icon: packageIcon,
      needs: ['package'],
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
      run: subject => switchContainer(model, subject)
    },
    [Commands.addMemoryMap]: {
      label: 'Add Memory Map',
      needs: ['package'],
      suits: subject => ownsSource(subject) && !isMapped(subject),
      run: subject => setMemoryMap(model, subject, true)
    },
    [Commands.dropMemoryMap]: {
      label: 'Drop Memory Map',
      needs: ['package'],
      suits: subject => ownsSource(subject) && isMapped(subject),
      run: subject => setMemoryMap(model, subject, false)
    },
    [Commands.deletePackage]: {
      label: 'Delete Package…',
      icon: deleteIcon,
      needs: ['package'],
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
      suits: subject => dependencies(subject).some(found => found.changed),
      run: subject => showChanges(model, subject)
    },
    [Commands.refresh]: {
      label: 'Refresh Dependencies',
      icon: refreshIcon,
      needs: ['project'],
      suits: subject => dependencies(subject).length > 0,
      run: subject => refresh(model, subject)
    },
    [Commands.metadataManager]: {
      label: 'Open Metadata Manager',
      icon: treeViewIcon,
      needs: ['project'],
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
      suits: ({ project }) => !!model.project(project)?.tables.some(table => table.package),
      run: removing('Detach', 'detach_all_tables')
    },
    [Commands.dropTable]: {
      label: 'Delete Table…',
      icon: deleteIcon,
      needs: ['project', 'local table'],
      run: removing('Delete', 'drop_table', 'table')
    },
    [Commands.deleteProject]: {
      label: 'Delete Project…',
      icon: deleteIcon,
      needs: ['project'],
      run: removing('Delete', 'delete_project', 'project')
    },
    [Commands.lineage]: {
      label: 'Show Lineage',
      icon: lineageIcon,
      run: ({ project, package: name }) => tabs.lineage.open({ project, package: name })
    }
  };
}
