"""The main window: menus, actions, docks and project handling."""
