"""A client for Saleor's GraphQL endpoint, which answers 200 whether or not it accepted a mutation."""

from devtools.services.stack import PASSWORD
from tests.hosts.corpus.clients import Client

# Each mutation's arguments, and what it is asked to return.
MUTATIONS = {
    "categoryCreate": ("parent: ID, input: CategoryInput!", "category { id }"),
    "categoryUpdate": ("id: ID!, input: CategoryInput!", "category { id }"),
    "collectionAddProducts": ("collectionId: ID!, products: [ID!]!", "collection { id }"),
    "collectionCreate": ("input: CollectionCreateInput!", "collection { id }"),
    "collectionRemoveProducts": ("collectionId: ID!, products: [ID!]!", "collection { id }"),
    "deleteMetadata": ("id: ID!, keys: [String!]!", "item { metadata { key } }"),
    "draftOrderComplete": ("id: ID!", "order { id number }"),
    "draftOrderCreate": ("input: DraftOrderCreateInput!", "order { id lines { id } }"),
    "giftCardCreate": ("input: GiftCardCreateInput!", "giftCard { id }"),
    "giftCardUpdate": ("id: ID!, input: GiftCardUpdateInput!", "giftCard { id }"),
    "orderLineUpdate": ("id: ID!, input: OrderLineInput!", "order { id }"),
    "orderLinesCreate": ("id: ID!, input: [OrderLineCreateInput!]!", "order { id }"),
    "productChannelListingUpdate": ("id: ID!, input: ProductChannelListingUpdateInput!", "product { id }"),
    "productCreate": ("input: ProductCreateInput!", "product { id }"),
    "productTypeCreate": ("input: ProductTypeInput!", "productType { id }"),
    "productUpdate": ("id: ID!, input: ProductInput!", "product { id }"),
    "productVariantBulkCreate": ("product: ID!, variants: [ProductVariantBulkCreateInput!]!", "count"),
    "productVariantBulkUpdate": ("product: ID!, variants: [ProductVariantBulkUpdateInput!]!", "count"),
    "productVariantChannelListingUpdate": (
        "id: ID, input: [ProductVariantChannelListingAddInput!]!",
        "variant { channelListings { id } }",
    ),
    "productVariantCreate": ("input: ProductVariantCreateInput!", "productVariant { id }"),
    "productVariantStocksUpdate": ("variantId: ID, stocks: [StockInput!]!", "productVariant { id }"),
    "tokenCreate": ("email: String!, password: String!", "token"),
    "updateMetadata": ("id: ID!, input: [MetadataInput!]!", "item { metadata { key } }"),
}


class GraphqlClient(Client):
    def log_in(self, user):
        token = self.mutate("tokenCreate", email=f"{user}@example.com", password=PASSWORD)
        return {"headers": {"Authorization": f"Bearer {token}"}}

    def query(self, document, **variables):
        answer = self.send("POST", "/graphql/", [200], json={"query": document, "variables": variables}).json()
        assert "errors" not in answer, f"{document}: {answer['errors']}"
        [result] = answer["data"].values()
        return result

    def mutate(self, name, refused=False, **variables):
        signature, returned = MUTATIONS[name]
        types = dict(argument.split(": ") for argument in signature.split(", "))
        declared = ", ".join(f"${argument}: {types[argument]}" for argument in variables)
        passed = ", ".join(f"{argument}: ${argument}" for argument in variables)
        document = f"mutation({declared}) {{ {name}({passed}) {{ {returned} errors {{ field message }} }} }}"
        result = self.query(document, **variables)
        assert bool(result["errors"]) == refused, f"{name}: {result}"
        if not refused:
            self.wrote()
        return result[returned.split()[0]]
