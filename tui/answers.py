"""The former names of the messages of the ``lookup`` command."""

from tvdiff_pyg.tui.state.lookup_process import LookupItem, LookupRequest, LookupResponse

Answer, Item, Question = LookupResponse, LookupItem, LookupRequest
