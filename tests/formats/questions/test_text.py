"""Conversion of HTML and MathML to a bank's text."""

import pytest

from diagnose.analysis.bank_check.display_warnings import find_display_warnings
from diagnose.errors import BankError
from diagnose.reports.markup import format_html
from tests.formats.questions import samples
from tests.formats.questions.samples import (
    format_moodle_answer,
    format_moodle_question,
    format_moodle_quiz,
)


@pytest.fixture
def import_html(import_xml):
    return lambda markup: import_xml(format_moodle_quiz(format_moodle_question(markup)))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<div><p>One\n two</p> <p>Three<br>four</p></div>", "One two\nThree\nfour"),
        ("1 < 2 &amp; 3 &gt; 2 &eacute;", "1 < 2 & 3 > 2 é"),
        ("<p>&#x200b;a&nbsp;</p><p>&#xfeff;</p>", "a"),
        ("&lt;b&gt; is a tag", "<b> is a tag"),
        ("a<script>alert(1)</script><style>p{}</style><!-- c -->b", "ab"),
        ('a<span style="display: none">answer</span><span hidden>answer</span>', "a"),
        ("10<sup>3</sup> H<sub>2</sub>O 2<sup>-1</sup>", "10³ H₂O 2⁻¹"),
        ("4<u>5</u>6", r"4\( \underline{\text{5}} \)6"),
        ("<s>a b</s>", r"\( \cancel{\text{a}} \) \( \cancel{\text{b}} \)"),
        ('0.<span style="text-decoration: overline">3</span>', r"0.\( \overline{\text{3}} \)"),
        (r"<u>\(x\)</u> = <u>&nbsp; </u>", r"\( \underline{x} \) = _____"),
        ("Which is <b>not</b> in italics?", "Which is not in italics?"),
        ('<a href="https://example.invalid/a">Read</a>', "Read (https://example.invalid/a)"),
        ("1<sup>st</sup> a<sub>n+1</sub>", "1st aₙ₊₁"),
        ("2<sup>x%</sup>", r"2\( {}^{\text{x\%}} \)"),
        ("<ol><li>a</li><li><p>b</p></li></ol><ul><li>c</li></ul>", "1. a\n2. b\n• c"),
        ('<ol type="I" start="4"><li>a</li></ol>', "IV. a"),
        ('<ol style="list-style-type: lower-alpha"><li>x</li><li>y</li></ol>', "a. x\nb. y"),
        ("<table><tr><th>x<th>y<tr><td><p>1</p><td>2</table>", "x | y\n1 | 2"),
        ("<pre>if a:\n  b</pre>", "if\xa0a:\n\xa0\xa0b"),
        (r"<p>\( a &lt; b \) and $$c$$</p>", r"\( a < b \) and $$c$$"),
        (
            '<img class="equation_image" src="https://example.invalid/x" '
            r'data-equation-content="\frac{1}{2}"><span class="hidden-readable">12</span>',
            r"\( \frac{1}{2} \)",
        ),
    ],
)
def test_convert_html_text(import_html, markup, expected):
    loaded = import_html(markup)
    assert (loaded.bank.items[0].text, loaded.losses) == (expected, ())
    assert find_display_warnings(loaded.bank) == []


@pytest.mark.parametrize(
    ("mathml", "expected"),
    [
        ("<mfrac><mn>1</mn><mrow><mi>x</mi><mo>−</mo><mn>2</mn></mrow></mfrac>", r"\frac{1}{x-2}"),
        ("<m:msup><m:mi>x</m:mi><m:mn>10</m:mn></m:msup>", "{x}^{10}"),
        ("<mroot><mn>8</mn><mn>3</mn></mroot><msqrt><mn>2</mn></msqrt>", r"\sqrt[3]{8}\sqrt{2}"),
        ("<mi>sin</mi><mo>&#x2061;</mo><mi>x</mi>", r"\operatorname{sin}x"),
        ("<mn>50</mn><mo>%</mo><mtext>of $4</mtext>", r"50\%\text{of \$4}"),
        ("<mover><mn>3</mn><mo>¯</mo></mover>", r"\overline{3}"),
        ('<mfenced open="{"><mi>a</mi><mi>b</mi></mfenced>', r"\left\{a,b\right)"),
        ('<menclose notation="box"><mn>1</mn></menclose>', r"\boxed{1}"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr>"
            "<mtr><mtd><mn>3</mn></mtd><mtd><mn>4</mn></mtd></mtr></mtable>",
            r"\begin{matrix}1 & 2 \\ 3 & 4\end{matrix}",
        ),
        (
            r'<semantics><mi>π</mi><annotation encoding="application/x-tex">\pi</annotation>'
            "</semantics>",
            r"\pi",
        ),
    ],
)
def test_convert_mathml(import_html, mathml, expected):
    text = import_html(f"<math>{mathml}</math>").bank.items[0].text
    assert text == rf"\( {expected} \)"
    assert "<math" in format_html(text)


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        ('Hear <audio src="a.mp3"></audio>', "<audio> content"),
        ('<iframe src="https://example.invalid/a"></iframe>', "<iframe> content"),
        ('<a href="@@PLUGINFILE@@/a.mp3">Listen</a>', "links to the file"),
        ('<img src="a.png" alt="A square">', "no such file"),
        ('<img src="https://example.invalid/a.png" alt="A">', "never downloaded"),
        ("The bold digit in 4<strong>5</strong>6?", "depends on bold text"),
        ('The red digit in 4<font color="#f00">5</font>6?', "depends on colored text"),
    ],
)
def test_import_bank_skips_question_with_lost_content(import_html, markup, reason):
    with pytest.raises(BankError, match=f"not imported: .*{reason}"):
        import_html(markup)


def test_import_bank_skips_options_that_differ_only_in_style(import_xml):
    body = format_moodle_answer("<i>E. coli</i>", 100) + format_moodle_answer("E. coli", 0)
    with pytest.raises(BankError, match="depends on italic text"):
        import_xml(format_moodle_quiz(format_moodle_question(body=body)))


def test_import_bank_keeps_question_with_media_in_feedback(import_xml):
    feedback = "<feedback><text>See &lt;video&gt;&lt;/video&gt;</text></feedback>"
    body = format_moodle_answer("yes", 100, feedback) + format_moodle_answer("no", 0)
    loaded = import_xml(format_moodle_quiz(format_moodle_question(body=body)))
    assert loaded.bank.items[0].options[0].feedback == "See [video]"


def format_case_sensitive_documents(answer):
    moodle_body = "<usecase>1</usecase>" + format_moodle_answer(answer, 100)
    qti1_rule = samples.format_rule(f'<varequal case="Yes">{answer}</varequal>')
    mapping = (
        f'<qti-mapping><qti-map-entry map-key="{answer}" mapped-value="1" case-sensitive="true"/>'
        "</qti-mapping>"
    )
    return [
        format_moodle_quiz(format_moodle_question("Q", moodle_body, "shortanswer")),
        samples.format_qti1_quiz(samples.format_qti1_item(qti1_rule, samples.QTI1_TEXT)),
        samples.format_qti3_item(samples.QTI3_ENTRY, answer, "string", mapping),
    ]


def test_import_bank_skips_case_sensitive_answer_only_if_it_has_letters(import_xml):
    for document in format_case_sensitive_documents("Co"):
        with pytest.raises(BankError, match="not imported: it is case-sensitive"):
            import_xml(document)
    for document in format_case_sensitive_documents("3:4"):
        assert import_xml(document).notices == ()
