from tests.ui import gui_driver as user
from ui.dialogs.build import BuildDialog
from ui.dialogs.cluster import ClusterDialog
from ui.dialogs.import_files import ImportDialog
from workbench import api


def test_the_window_builds_with_the_cluster_only_while_it_is_chosen(
    shared_cluster, stages, tmp_path, qtbot
):
    files = api.simulate("agarose", tmp_path / "data", {"genome_mb": 4})
    with user.open_window(None, tmp_path / "preferences") as window:
        user.trigger_menu_action(window, "File", "Use a cluster")
        user.submit_text("no port")
        assert (
            "No Dask scheduler answers" in user.get_active_dialog(ClusterDialog).error_label.text()
        )
        user.submit_text(shared_cluster.address)
        assert window.status_bar.cluster_badge.isVisible()

        user.drop_files(window, *files)
        user.click_button(user.get_active_dialog(ImportDialog).ok_button)
        user.click_button(user.get_active_dialog(BuildDialog).ok_button)
        assert "Screening all pairs" in stages and window.session.has_map

        stages.clear()
        user.trigger_menu_action(window, "File", "Use a cluster")
        user.click_button(user.get_active_dialog(ClusterDialog).disconnect_button)
        user.press_keys(window, "Ctrl+B")
        user.click_button(user.get_active_dialog(BuildDialog).ok_button)
        assert not stages and len(window.session.project.maps) == 2
        assert not window.status_bar.cluster_badge.isVisible() and not user.get_error_messages(
            window
        )

    with user.open_window(None, tmp_path / "preferences") as window:
        assert not window.session.scheduler
        user.trigger_menu_action(window, "File", "Use a cluster")
        assert user.get_active_dialog(ClusterDialog).address_field.text() == shared_cluster.address
        user.get_active_dialog(ClusterDialog).reject()
