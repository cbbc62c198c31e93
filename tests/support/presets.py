"""The system presets that tests use most."""


def system(number):
    return f"1351620000001-{number}"


GENERIC_720P = system("000010")
SMALL_MP4 = system("000061")
HLS_400K = system("200050")
HLS_1M = system("200030")
WEB = system("100070")
MP3 = system("300040")
WAV = system("300300")
