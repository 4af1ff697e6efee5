"""What can go wrong with jobs on a server. They are apart so that a local run needs no client."""


class JobError(Exception):
    """One file's job was refused or lost."""


class ServerError(Exception):
    """The server cannot take any file."""


class QueueFullError(Exception):
    pass
