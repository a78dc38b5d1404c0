"""The dashboard's screens: the main one, the form, the dialogs and the command palette."""
