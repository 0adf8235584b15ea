"""The dashboard's Streamlit code: navigation, session state, the cache and shared widgets."""
