//! Captures: the text that Mesa prints for one compiled shader.
