from ua_format.document import Document, Entity, Sentence
from ua_format.files import read_documents
