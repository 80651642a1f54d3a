"""The Metadata Manager in a JupyterLab page, worked by real keys and clicks."""

from playwright.sync_api import expect

_DELAY = """milliseconds => {
    const later = (socket, work) =>
        socket.url.includes('/api/kernels/') ? setTimeout(work, milliseconds) : work();
    const { send } = WebSocket.prototype;
    const { set } = Object.getOwnPropertyDescriptor(WebSocket.prototype, 'onmessage');
    WebSocket.prototype.send = function (data) { later(this, () => send.call(this, data)) };
    Object.defineProperty(WebSocket.prototype, 'onmessage', {
        set(handle) {
            this.handle = handle;  // Like a real socket, call the handler that is set on arrival.
            set.call(this, event => later(this, () => this.handle?.(event)));
        }
    });
}"""


def delay_kernel_messages(page, milliseconds):
    """Hold up every message to and from the kernels that the page connects to from now on."""
    page.evaluate(_DELAY, milliseconds)


class Manager:
    """A panel, opened in a new last cell of the current notebook."""

    def __init__(self, lab, arguments):
        self.keys = lab.page.keyboard
        output = lab.run(f"%metadata_manager {arguments}")
        self.panel = output.get_by_role("region", name="Metadata Manager")
        self.dialog = self.panel.get_by_role("dialog")
        self.status, self.alert = (self.panel.get_by_role(role) for role in ("status", "alert"))
        expect(self.panel).to_be_visible()

    def __getitem__(self, label):
        return self.panel.get_by_label(label, exact=True)

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        """Click each button, once the kernel has answered all that came before."""
        for name in names:
            self.settle()
            self.button(name).click()

    def settle(self):
        expect(self.panel.locator(".ilm-waiting, .ilm-progress")).to_have_count(0)

    def type(self, label, text):
        """Type over what a box holds."""
        self[label].click()
        self.keys.press("Control+a")
        self.keys.type(text)

    def choose(self, label, option):
        """Open a list, and pick an option by typing it."""
        self[label].click()
        self.keys.type(option)
        self.keys.press("Enter")
        expect(self[label]).to_have_value(option)

    def rows(self, grid):
        return self.panel.get_by_role("table", name=grid, exact=True).locator(".ilm-body > *")

    def commit(self):
        self.press("Commit")
        expect(self.status).to_contain_text("Committed")
        expect(self.status).to_be_in_viewport()

    def cut_names(self):
        """The names that are not drawn in full."""
        return self.panel.locator(".ilm-cell .ilm-text:visible").evaluate_all(
            """names => names
                .filter(n => n.scrollWidth > n.clientWidth || n.scrollHeight > n.clientHeight + 2)
                .map(n => n.textContent)"""
        )
