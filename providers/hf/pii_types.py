"""From the labels of common NER and PII models to the types of the redaction corpus."""

import re

# Labels are compared in capitals, without separators.
PII_TYPES = {
    "person_name": "PER PERSON NAME FULLNAME FIRSTNAME GIVENNAME MIDDLENAME LASTNAME SURNAME",
    "postal_address": "ADDRESS STREETADDRESS STREET BUILDINGNUM BUILDINGNUMBER CITY ZIPCODE POSTCODE",
    "date_of_birth": "DOB BOD BIRTHDATE DATEOFBIRTH",
    "email": "EMAIL EMAILADDRESS",
    "phone": "TEL PHONE PHONENUMBER TELEPHONENUM",
    "ip": "IP IPV4 IPV6 IPADDRESS",
    "credit_card": "CREDITCARD CREDITCARDNUMBER",
    "iban": "IBAN IBANCODE",
    "ssn": "SSN USSSN SOCIALNUM SOCIALNUMBER",
    "national_id": "NATIONALID IDCARD IDCARDNUM TAXNUM USITIN ESNIF ESNIE ITFISCALCODE ITIDENTITYCARD PLPESEL",
    "api_key": "APIKEY",
    "secret": "PASSWORD SECRET",
    # The other classes of CoNLL and OntoNotes. The name of a place, alone, is no one's address.
    "O": "LOC ORG MISC GPE FAC NORP PRODUCT EVENT WORKOFART LAW LANGUAGE MONEY PERCENT QUANTITY ORDINAL CARDINAL",
}
_BY_LABEL = {label: kind for kind, labels in PII_TYPES.items() for label in labels.split()}


def pii_type(label: str) -> str:
    """The corpus's type for a model's label. An unlisted label keeps its name, and is scored as a mask."""
    return _BY_LABEL.get(re.sub(r"[ _-]", "", label).upper(), label)
