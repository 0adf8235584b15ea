"""A class in steps: read, predict, try, check."""

import streamlit as st

from tcore.data.lessons import list_lesson_files, read_lesson, split_link
from tcore.ui import state, text, widgets
from tcore.ui.navigation import PAGES, begin_page, get_page
from tcore.utils import InputError

begin_page("Lessons")

lessons = {}
for name, path in list_lesson_files().items():
    try:
        lessons[name] = read_lesson(path)
    except InputError as error:
        text.render_warning(str(error))
if not lessons:
    raise InputError("The lessons directory holds no valid lesson.")
names = list(lessons)
titles = {name: f"{number} · {lessons[name].title}" for number, name in enumerate(names, 1)}
with st.sidebar:
    name = widgets.render_radio(
        "lesson", "Lesson", titles, names[0], help="Each takes about ten minutes."
    )
lesson, index = lessons[name], names.index(name)
page_name, query = split_link(lesson.link)
if page_name not in PAGES:
    raise InputError(f"This lesson links to {page_name}, but there is no such page.")

st.header(titles[name], anchor=False)
with st.grid(2, min_column_width=340, gap="large", key="lesson-body"):
    st.markdown(lesson.explanation)
    with st.container(border=True):
        st.subheader("Predict, then try", anchor=False)
        st.markdown(lesson.question)
        st.container(key="set-up").page_link(
            get_page(page_name),
            label=f"{lesson.link_label} →",
            query_params=query | {"lesson": [name]},
        )
        st.expander("Answer", key=f"answer-{name}").markdown(lesson.answer)

with st.container(horizontal=True, key="lesson-navigation"):
    for label, neighbor_index in (("← Previous", index - 1), ("Next →", index + 1)):
        if 0 <= neighbor_index < len(names):
            st.button(label, on_click=state.set_parameter, args=("lesson", names[neighbor_index]))
