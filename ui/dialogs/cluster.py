"""The dialog that selects where maps are built: locally, or on a Dask cluster."""

from PySide6.QtWidgets import QDialogButtonBox, QLabel, QLineEdit, QWidget

from ui.session import Session
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import create_button, create_label, format_tooltip
from ui.widgets.preferences import Preferences
from ui.widgets.prompts import BaseDialog
from workbench.compute.jobs import Job
from workbench.core.formatting import format_count

EXPLANATION = (
    "A job that outgrows this computer can send its heavy stages to a Dask cluster. The map comes "
    "out the same. Your data go to the cluster, so name only one that you trust."
)
ADDRESS_PROMPT = "The address of its scheduler, from whoever runs the cluster:"


class ClusterDialog(BaseDialog):
    """The address is saved, but the program always starts without a cluster."""

    def __init__(
        self, parent: QWidget, session: Session, preferences: Preferences, badge: QLabel
    ) -> None:
        super().__init__(parent, "Use a cluster", "Use the cluster")
        self._session = session
        self._preferences = preferences
        self._badge = badge
        self.address_field = QLineEdit(preferences.get_value("scheduler", ""))
        self.address_field.setPlaceholderText("tcp://HOST:8786")
        self.disconnect_button = create_button(
            "Use this computer alone", lambda: self._set_scheduler("")
        )
        self._connection_runner = LatestTaskRunner(self, self.show_error)
        self._connection_runner.busy_changed.connect(self._show_connecting)
        self.rejected.connect(self._connection_runner.cancel_task)
        for widget in (
            create_label(EXPLANATION, wrap=True),
            create_label(ADDRESS_PROMPT),
            self.address_field,
        ):
            self.body.addWidget(widget)
        self.buttons.addButton(self.disconnect_button, QDialogButtonBox.ButtonRole.ResetRole)
        self.disconnect_button.setVisible(bool(session.scheduler))
        self.setMinimumWidth(520)
        self.address_field.setFocus()

    def submit_form(self) -> None:
        address = self.address_field.text().strip()

        def count_threads(job: Job) -> int:
            job.scheduler = address
            with job.connect_cluster() as cluster:
                return cluster.count_threads() if cluster else 0

        self.show_error("" if address else "Give the scheduler's address.")
        if address:
            self._connection_runner.submit_task(
                count_threads, lambda thread_count: self._set_scheduler(address, thread_count)
            )

    def _show_connecting(self, connecting: bool) -> None:
        self.ok_button.setEnabled(not connecting)
        self.ok_button.setText("Connecting…" if connecting else "Use the cluster")

    def _set_scheduler(self, address: str, thread_count: int = 0) -> None:
        self._session.scheduler = address
        self._badge.setVisible(bool(address))
        self._badge.setToolTip(format_tooltip(f"Maps are built with the cluster at {address}."))
        if address:
            self._preferences.setValue("scheduler", address)
            self._session.status_posted.emit(
                f"The cluster has {format_count(thread_count, 'thread')} at present."
            )
        else:
            self._session.status_posted.emit("Maps are built on this computer alone.")
        self.accept()
