"""Drawing training images: captcha characters, printed characters and non-examples."""
