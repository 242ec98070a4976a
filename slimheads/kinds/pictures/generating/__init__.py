"""Generated pictures: captchas, and pictures of nothing."""

from slimheads.kinds.pictures.generating import captchas

STYLES = {"captcha": captchas.generate}
