import secrets

from django.db import models


class SaltedField(models.TextField):
    """As an encrypted field does, it stores another text with every save."""

    def get_prep_value(self, value):
        return f"{secrets.token_hex(4)}:{value}"

    def from_db_value(self, value, expression, connection):
        return value.partition(":")[2]
