"""Small documents of each format, for tests."""

import zipfile

import odfdo
import pptx
import xlsxwriter
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"


def pdf(path, *pages, password=None):
    writer, font = PdfWriter(), {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    for lines in pages:
        page, stream = writer.add_blank_page(400, 400), DecodedStreamObject()
        face = DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})
        fonts = DictionaryObject({NameObject("/F"): face})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        shown = "".join(f"({line}) Tj 0 -14 Td " for line in lines)
        stream.set_data(f"BT /F 12 Tf 20 380 Td {shown}ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(path)


def docx(path, heading, text):
    paragraph = "<w:p><w:pPr>{}</w:pPr><w:r><w:t>{}</w:t></w:r></w:p>".format
    body = paragraph('<w:outlineLvl w:val="0"/>', heading) + paragraph("", text)
    with zipfile.ZipFile(path, "w") as package:
        package.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{_WORD}"><w:body>{body}</w:body></w:document>',
        )
        package.writestr(
            "_rels/.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="a" Type="{_RELATION}" Target="word/document.xml"/></Relationships>',
        )


def odt(path, heading, text):
    document = odfdo.Document("text")
    document.body.clear()
    document.body.extend([odfdo.Header(1, heading), odfdo.Paragraph(text)])
    document.save(path)


def pptx_file(path, *slides):
    deck = pptx.Presentation()
    for title, text in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    deck.save(path)


def odp(path, *slides):
    document = odfdo.Document("presentation")
    document.body.clear()
    for number, (title, text) in enumerate(slides):
        page = odfdo.DrawPage(f"page{number}")
        page.append(odfdo.Frame.text_frame(title, presentation_class="title"))
        page.append(odfdo.Frame.text_frame(text))
        document.body.append(page)
    document.save(path)


def xlsx(path, rows, percent_column=None):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet("Field data")
        if percent_column is not None:
            percent = book.add_format({"num_format": "0%"})
            sheet.set_column(percent_column, percent_column, None, percent)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def ods(path, rows):
    document, table = odfdo.Document("spreadsheet"), odfdo.Table("Field data")
    table.set_values(rows)
    document.body.clear()
    document.body.append(table)
    document.save(path)
