"""What a column's name suggests. Names only add to the evidence, since no list of them is complete."""

import re

from jccopt.tables.labels import fold

_PERSON = r"(patient|subject|person|participant|pat|pt|u?subj)"
_KEY = r"(ids?|identifier|key|nbr|uuid)"
_NUMBER = r"(number|num|no)"
_PATIENT = re.compile(rf"(.* )?({_PERSON} ?({_KEY}|{_NUMBER})|mrn|ssn)")
_PERHAPS_PATIENT = re.compile(r"(.* )?[pe] ?id|id|patient|subject|person|participant")
_ANY_KEY = re.compile(
    rf"(.* )?{_KEY}|(id|unnamed)( .*)?|(encounter|record|row|case)( ?(id|{_NUMBER}))?|{_NUMBER}|index"
)
_PERSONAL_DETAIL = re.compile(
    rf"({_PERSON} ?|(.* )?(first|last|given|family|full|maiden|sur|vor|nach|familien) ?)?name|first|last|maiden|drivers"
    r"|(.* )?(address|e ?mail|(tele)?phone|passport)( .*)?"
    r"|pr[eé]nom|nom|nombre|apellidos?|(cog|sobre)?nome|(voor|achter)?naam|имя|фамилия|姓名|氏名"
)
_SEX_OR_AGE = re.compile(
    rf"({_PERSON} |anchor )?(sex[eo]?|gender|(fe)?male|geschlecht|geslacht|sesso|пол|性[别別]"
    r"|[aâ]ge|alter|edad|età|idade|leeftijd|возраст|年[龄齢])( years)?"
)


def words_of(name: str) -> str:
    """The lower-case words of a name, so that PatientID and patient_id both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", fold(spaced)))


def names_patient(name: str) -> bool:
    return bool(_PATIENT.fullmatch(words_of(name)))


def may_name_patient(name: str) -> bool:
    """Also such as `id`, which may as well be a stay's or a site's."""
    return names_patient(name) or bool(_PERHAPS_PATIENT.fullmatch(words_of(name)))


def names_key(name: str) -> bool:
    return bool(_ANY_KEY.fullmatch(words_of(name)))


def names_code(name: str) -> bool:
    return bool({"id", "code"} & set(words_of(name).split()))


def names_personal_detail(name: str) -> bool:
    return bool(_PERSONAL_DETAIL.fullmatch(words_of(name)))


def names_sex_or_age(name: str) -> bool:
    return bool(_SEX_OR_AGE.fullmatch(words_of(name)))
