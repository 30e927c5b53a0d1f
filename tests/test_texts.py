"""Texts that are chats, files of their own, or bare values in Python."""

import json
import multiprocessing
import pickle
import shutil
import sys

import docx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import ordinate
from ordinate import OrdinateError
from ordinate.io.documents import read_document
from ordinate.io.records import Records
from ordinate.model import new_rows
from ordinate.tables.transcripts import in_parts

CALL = {"type": "function", "function": {"name": "look", "arguments": '{"n": 2, "for": "è"}'}}
USE = {"type": "tool_use", "id": "1", "name": "look", "input": {"for": "è", "n": 2.0, "x": None}}
PARTS = [{"type": "text", "text": "What is it?"}, {"type": "image"}]


@pytest.mark.parametrize(
    "chat",
    [
        [
            {"role": "user", "content": PARTS},
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "content": "a cat"},
            {"role": "assistant", "content": "A cat."},
            {"role": "user", "content": "Thanks"},
        ],
        [
            {"from": "Human", "value": "What is it?\n[image]"},
            {"role": "assistant", "content": [USE]},
            {"role": "tool", "content": [{"type": "tool_result", "content": [{"text": "a cat"}]}]},
            {"role": "model", "parts": [{"text": "A cat."}]},
            {"from": "User.", "value": "Thanks"},
        ],
    ],
)
def test_every_dialect_of_a_chat_reads_as_the_same_plain_text(chat):
    turns = 'user: What is it?\n[image]\nassistant: look({"for": "è", "n": 2})\ntool: a cat\n'
    assert in_parts(chat, 2) == (f"{turns}user: Thanks", "A cat.")
    assert in_parts(chat, 3) == (f"{turns}assistant: A cat.\nuser: Thanks", turns.strip(), "A cat.")


@pytest.fixture(scope="module")
def chats(simulate):
    def chat(row):
        asked = {"role": "user", "content": f"{row['question']} è"}
        called = {"role": "assistant", "content": None, "tool_calls": [CALL]}
        return [asked, called, {"role": "assistant", "content": row["answer"]}]

    return [{"messages": chat(row), "mark": row["quality"]} for row in simulate(60).to_dicts()]


@pytest.fixture(scope="module")
def chat_run(chats, quick_fit):
    return quick_fit(chats, text="messages")


def test_one_exchange_is_learned_as_a_question_and_its_answer(chats, quick_fit):
    rows = [row | {"messages": row["messages"][::2]} for row in chats]
    asked, replies = zip(*(in_parts(row["messages"], 2) for row in rows), strict=True)
    table = {"asked": asked, "reply": replies, "mark": [row["mark"] for row in rows]}
    run = quick_fit(rows, text="messages")
    assert run.oof.equals(quick_fit(table, text=["asked", "reply"]).oof)


def test_a_longer_chat_is_also_read_whole_and_keeps_its_prompt_in_one_fold(
    chats, chat_run, quick_fit
):
    assert "ngrams of messages (whole)" in [each["name"] for each in chat_run.metrics["members"]]
    assert chat_run.model.columns == ["messages"]
    assert (chat_run.oof["fold"].to_numpy().reshape(-1, 3).std(axis=1) == 0).all()
    again = quick_fit(chats, recipe=chat_run.path / "recipe.toml")
    assert again.model.recipe == chat_run.model.recipe
    assert "unfamiliar" not in chat_run.predict(chats[0])["flags"]


def test_a_chat_gets_one_rating_from_every_container(chats, chat_run, tmp_path):
    rows = chats[:6]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    frame = pl.read_ndjson(tmp_path / "a.jsonl")
    frame.write_parquet(tmp_path / "a.parquet")
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv")
    arrays = pd.DataFrame({"messages": [np.array(row["messages"]) for row in rows]})
    arrays.to_csv(tmp_path / "arrays.csv")
    wanted = chat_run.predict(rows)["mark_raw"].to_list()
    bare = [row["messages"] for row in rows]
    for source in (
        *tmp_path.iterdir(),
        frame,
        arrays,
        Records("rows", rows),
        bare,
        {"messages": bare},
    ):
        assert list(chat_run.predict(source)["mark_raw"]) == pytest.approx(wanted)
    assert chat_run.predict(rows[0])["mark_raw"] == pytest.approx(wanted[0])
    assert chat_run.predict(bare[0])["mark_raw"].to_list() == pytest.approx(wanted[:1])
    assert chat_run.explain(bare[0])["rows"][0]["parts"][-1]["column"] == "messages"


def test_a_chat_with_no_reply_gets_no_rating(chats, chat_run):
    rated = chat_run.predict({"messages": [chats[0]["messages"][:1], [], None]})
    assert rated["mark"] == [None] * 3


def test_chats_and_plain_texts_are_not_taken_for_each_other(chats, chat_run, text_run):
    with pytest.raises(OrdinateError, match="is not a list of messages"):
        chat_run.predict(["user: hello"])
    with pytest.raises(OrdinateError, match="is a chat"):
        text_run.predict([chats[0]["messages"]])


@pytest.fixture(scope="module")
def answers(simulate):
    return simulate(30).select("answer", mark="quality")


@pytest.fixture(scope="module")
def text_run(answers, quick_fit):
    return quick_fit(answers, text="answer")


def save(text, file):
    file.parent.mkdir(exist_ok=True)
    if file.suffix == ".docx":
        (document := docx.Document()).add_paragraph(text)
        document.save(file)
    else:
        file.write_text(text, "utf-16" if file.suffix == ".txt" else "utf-8")


@pytest.fixture
def gradebook(answers, tmp_path):
    names = [f"essays/Pupil {n}{('.docx', '.txt', '.md')[n % 3]}" for n in range(len(answers))]
    for text, name in zip(answers["answer"], names, strict=True):
        save(text, tmp_path / name)
    names[1] = names[1].replace("/Pupil", "\\PUPIL")
    answers.with_columns(answer=pl.Series(names)).write_csv(tmp_path / "marks.csv")
    return tmp_path / "marks.csv"


def test_a_column_of_files_is_learned_as_their_texts(gradebook, text_run, quick_fit):
    assert quick_fit(gradebook, text="answer").oof.equals(text_run.oof)


def test_a_folder_of_texts_is_a_table(gradebook, answers, text_run, monkeypatch):
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 7)
    folder = gradebook.parent / "essays"
    (folder / "README.md").write_text("One essay in each file.")
    wanted = text_run.predict(answers)["mark_raw"].to_list()
    for source in (folder, gradebook):
        assert text_run.predict(source)["mark_raw"].to_list() == pytest.approx(wanted)
    assert text_run.predict(f"{folder}/*.txt")["file"][:2].to_list() == [
        "Pupil 1.txt",
        "Pupil 4.txt",
    ]
    assert text_run.explain(folder / "Pupil 0.docx")["rows"][0]["id"] == "Pupil 0.docx"
    (folder / "Pupil 99.pdf").touch()
    with pytest.raises(OrdinateError, match=r"99\.pdf may hold a text"):
        text_run.predict(folder)


@pytest.mark.parametrize(
    "cell", ["../secret.txt", "link.txt", "ABSOLUTE", "none.docx", "a.pdf", "typed"]
)
def test_no_cell_reads_outside_its_table_s_folder(text_run, tmp_path, cell):
    save("secret", tmp_path / "secret.txt")
    save("good", tmp_path / "class/a.txt")
    (tmp_path / "class/link.txt").symlink_to(tmp_path / "secret.txt")
    cell = cell.replace("ABSOLUTE", str(tmp_path / "secret.txt"))
    pl.DataFrame({"answer": ["a.txt", "a.txt", cell]}).write_csv(tmp_path / "class/a.csv")
    with pytest.raises(OrdinateError, match=r"row 4.*file in the table's folder"):
        text_run.predict(tmp_path / "class/a.csv")


def test_a_server_and_a_frame_read_no_files(text_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("good", tmp_path / "texts/a.txt")
    rows = [{"answer": "texts/a.txt"}]
    for source in (rows, Records("rows", rows)):
        with pytest.raises(OrdinateError, match="is the path of a file"):
            text_run.predict(source)


def test_a_word_file_reads_as_its_body_with_all_changes_accepted(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Name: Ann"
    first = document.add_paragraph("One\nline\tand ")
    for tag, text in (("ins", "t"), ("del", "delText"), ("moveFrom", "t"), ("hyperlink", "t")):
        run = f"<w:r><w:{text}>{tag}</w:{text}></w:r>"
        first._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}>{run}</w:{tag}>"))
    half = "".join(
        f"<m:{tag}><m:r><m:t>{n}</m:t></m:r></m:{tag}>" for n, tag in enumerate(("num", "den"), 1)
    )
    first._p.append(parse_xml(f"<m:oMath {nsdecls('m')}><m:f>{half}</m:f></m:oMath>"))
    document.add_comment(first.runs[0], "Good: 5 points")
    document.add_table(1, 1).cell(0, 0).text = "in a table"
    document.save(tmp_path / "a.docx")
    assert read_document(tmp_path / "a.docx", None) == "One\nline\tand inshyperlink1/2\nin a table"
    (tmp_path / "a.docx").write_text("not a document")
    with pytest.raises(OrdinateError, match="cannot be read as a Word document"):
        read_document(tmp_path / "a.docx", None)


def test_a_model_takes_what_a_program_holds(text_run, answers):
    model, table = text_run.model, answers[:3]
    texts = table["answer"].to_list()
    wanted = pytest.approx(model.predict(table)["mark_raw"].to_list())
    for held in (
        texts,
        tuple(texts),
        np.array(texts),
        pd.Series(texts),
        table["answer"],
        table.to_dicts(),
    ):
        assert model.predict(held)["mark_raw"].to_list() == wanted
    batch = model.predict({"answer": texts})
    assert (list(batch), batch["mark_raw"]) == (["mark", "mark_raw", "flags"], wanted)
    assert [model.predict({"answer": text})["mark_raw"] for text in texts] == wanted
    assert [model.predict(text)["mark_raw"].item() for text in texts] == wanted
    assert len(model.predict([])) == 0
    assert len(model.predict("Why? " * 200)) == 1


@pytest.mark.parametrize("slip", ["new essays.csv", "essays/new", "new.xslx"])
def test_a_mistyped_path_is_never_rated_as_a_text(text_run, slip):
    with pytest.raises(OrdinateError, match="does not exist"):
        text_run.predict(slip)


def test_a_bare_text_is_refused_where_the_model_reads_more(run):
    with pytest.raises(OrdinateError, match="reads question, answer"):
        run.predict(["good"])


def test_a_model_works_in_a_pool_of_processes(text_run, answers):
    rows = answers[:4].to_dicts()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(text_run.model.predict, rows) == list(map(text_run.predict, rows))


def test_a_pickle_never_opens_another_model(text_run, chat_run, tmp_path):
    pickled = pickle.dumps(ordinate.load(shutil.copytree(text_run.path, tmp_path / "run")))
    shutil.copytree(chat_run.path, tmp_path / "run", dirs_exist_ok=True)
    with pytest.raises(OrdinateError, match="no longer holds"):
        pickle.loads(pickled)


@pytest.mark.skipif(sys.platform != "linux", reason="only there do libraries fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_that_has_predicted_still_works_in_a_fork(text_run, answers):
    rows = answers[:4].to_dicts()
    wanted = list(map(text_run.predict, rows))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(text_run.predict, rows).get(60) == wanted
        frame = pool.apply_async(text_run.predict, [rows]).get(60)
        assert frame.equals(text_run.predict(rows))
        with pytest.raises(OrdinateError, match='no column "answer"'):
            pool.apply_async(text_run.predict, [{"essay": "good"}]).get(60)


def test_only_the_assistant_replies_and_items_with_no_role_are_turns():
    call = {"type": "function_call", **CALL["function"]}
    result = {"type": "function_call_output", "output": "a cat"}
    reply, late = {"role": "assistant", "content": "A cat."}, {"role": "ipython", "content": "0"}
    turns = 'assistant: look({"for": "è", "n": 2})\ntool: a cat\nipython: 0'
    assert in_parts([call, result, reply, late], 2) == (turns, "A cat.")


def test_no_list_or_object_is_rated_as_its_json(text_run, answers, tmp_path):
    frame = pd.DataFrame(answers[:3].to_dicts())
    frame.to_json(tmp_path / "a.json")
    wanted = text_run.predict(frame)["mark_raw"].tolist()
    for source in (tmp_path / "a.json", frame.to_dict()):
        assert list(text_run.predict(source)["mark_raw"]) == wanted
    with pytest.raises(OrdinateError, match=r"row 2.*and no text.*\n.*answer\.body"):
        text_run.predict([{"answer": "good"}, {"answer": {"body": "good"}}])


def test_a_table_s_own_row_column_is_kept_beside_the_count(text_run):
    rated = text_run.predict([{"answer": "good", "row": 17}], keep="*")
    assert rated.select("row", "row (given)").row(0) == (1, 17)
    assert "row" not in text_run.predict({"answer": "good", "row": 17})
