use crate::RequestError;

/// The choice with this name in any letter case, or an error that lists them.
pub(crate) fn by_name<T: Copy>(
    all: &[T],
    name: fn(T) -> &'static str,
    text: &str,
) -> Result<T, RequestError> {
    let found = all.iter().copied().find(|choice| name(*choice).eq_ignore_ascii_case(text));
    let names = || all.iter().copied().map(name).collect();
    found.ok_or_else(|| RequestError::UnknownName { given: text.into(), names: names() })
}
