"""Drawing training images: captcha characters, lines of print and non-examples."""
