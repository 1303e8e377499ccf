"""The text of a PDF file."""

from larbin_py.errors import LarbinError

# These mark a word that was split at the end of a line, or stand for a glyph with no known character.
_NOT_TEXT = dict.fromkeys({*range(32), 0xFFFE} - {*b"\t\n"})


class UnreadablePdf(LarbinError):
    """The message names the cause and no page, so that pages can be counted by it."""


def pdf_text(body: bytes) -> str:
    """A blank line parts the pages. A scan with no text layer gives an empty string."""
    try:
        import pypdfium2
    except ImportError:
        raise UnreadablePdf("the text of a PDF needs pypdfium2: pip install 'larbin-py[pdf]'") from None
    try:
        with pypdfium2.PdfDocument(body) as document:
            pages = []
            for page in document:
                pages.append(page.get_textpage().get_text_bounded().strip())
                page.close()
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise UnreadablePdf("the PDF needs a password" if locked else "the PDF is damaged") from None
    return "\n\n".join(filter(None, pages)).translate(_NOT_TEXT)
