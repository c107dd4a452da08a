"""The error that the probe reports to the user as it is."""


class Refusal(Exception):
    pass
