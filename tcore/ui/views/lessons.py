"""The lesson's question, shown above the page that the lesson opens."""

import streamlit as st

from tcore.data.lessons import list_lesson_files, read_lesson
from tcore.ui import state, widgets


def render_lesson_strip(lessons_page: st.Page) -> None:
    """Show the question and answer of the `lesson` parameter, with the controls that it names."""
    if not state.has_parameter("lesson"):
        return
    paths = list_lesson_files()
    if not (name := state.get_option_parameter("lesson", paths, "")):
        return
    lesson = read_lesson(paths[name])
    with st.container(key="lesson-strip", gap="xsmall"):
        st.markdown(lesson.question)
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            controls = st.container(horizontal=True, gap="medium", key="lesson-controls")
            widgets.relocate_widgets(lesson.controls, controls)
            shows_answer = st.toggle("Answer", key=f"show-answer-{name}")
            st.page_link(lessons_page, label="Back to the lesson", query_params={"lesson": name})
        # Inline, since a popover would cover the numbers that the answer quotes.
        if shows_answer:
            st.container(key="lesson-answer").markdown(lesson.answer)
