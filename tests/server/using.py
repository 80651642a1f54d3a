"""Using the sidebar in a browser as a person does, by keys and clicks."""


def row(lab, tree, name):
    return lab.page.get_by_role("tree", name=tree).get_by_role("treeitem", name=name)


def choose(lab, target, item):
    target.click(button="right")
    lab.page.get_by_role("menuitem", name=item).click()


def dialog(lab):
    return lab.page.locator(".jp-Dialog")


def press(lab, button):
    dialog(lab).get_by_role("button", name=button, exact=True).click()


def start(lab, command, **arguments):
    """Run a command that waits for an answer in a dialog."""
    run = "([name, args]) => void jupyterapp.commands.execute(name, args)"
    lab.page.evaluate(run, [f"injectlab:{command}", arguments])


def active_source(lab):
    cell = "jupyterapp.shell.currentWidget.content.activeCell"
    lab.page.wait_for_function(f"{cell}?.model.sharedModel.getSource()")
    return lab.page.evaluate(f"{cell}.model.sharedModel.getSource()")


def type_into(field, text):
    """Replace what the field holds."""
    field.click()
    field.press("ControlOrMeta+a")
    field.press("Backspace")
    field.page.keyboard.type(text)


def pick(select, label):
    select.wait_for()
    options = select.locator("option:enabled").all_inner_texts()
    (index,) = (at for at, text in enumerate(options) if text.partition(" (")[0] == label)
    for key in ["Home", *["ArrowDown"] * index]:
        select.press(key)


def search(lab, text):
    type_into(lab.page.locator("#injectlab-packages").get_by_role("searchbox"), text)


def menu_of(lab, target):
    """What the target's context menu offers."""
    target.click(button="right")
    labels = lab.page.locator(".lm-Menu-item:visible .lm-Menu-itemLabel")
    labels.first.wait_for()
    offered = {label.rstrip("…") for label in labels.all_inner_texts()}
    lab.page.keyboard.press("Escape")
    return offered


def toolbar_button(lab, label):
    """The current tab's button, wherever its toolbar has put it."""
    return lab.page.locator(".injectlab-Toolbar, .jp-Toolbar-responsive-popup").locator(
        f'jp-button[aria-label="{label}"]:visible'
    )
