"""The built-in models, in the order in which they are listed. A new one needs one line here.

Running this file loads torch, so :mod:`tvdiff_pyg.settings` only reads it, and imports the
``settings`` module beside each class.
"""

# ruff: isort: skip_file
from tvdiff_pyg.models.tvdiff.plus import TVDiff as TVDiff
from tvdiff_pyg.models.popularity.model import Popularity as Popularity
from tvdiff_pyg.models.embedding.bpr_mf.model import BPRMF as BPRMF
from tvdiff_pyg.models.embedding.neumf.model import NeuMF as NeuMF
from tvdiff_pyg.models.embedding.lightgcn.model import LightGCN as LightGCN
from tvdiff_pyg.models.embedding.sgcl.model import SGCL as SGCL
from tvdiff_pyg.models.embedding.simgcl.model import SimGCL as SimGCL
from tvdiff_pyg.models.embedding.mixgcf.model import MixGCF as MixGCF
from tvdiff_pyg.models.embedding.ahns.model import AHNS as AHNS
from tvdiff_pyg.models.embedding.ddrm.model import DDRM as DDRM
from tvdiff_pyg.models.embedding.hdrm.model import HDRM as HDRM
from tvdiff_pyg.models.autoencoders.cdae.model import CDAE as CDAE
from tvdiff_pyg.models.autoencoders.multivae.model import MultiVAE as MultiVAE
from tvdiff_pyg.models.autoencoders.codigem.model import CODIGEM as CODIGEM
from tvdiff_pyg.models.autoencoders.diffrec.model import DiffRec as DiffRec
from tvdiff_pyg.models.autoencoders.giffcf.model import GiffCF as GiffCF
from tvdiff_pyg.models.filters.chebycf.model import ChebyCF as ChebyCF
from tvdiff_pyg.models.filters.linkprop.model import LinkProp as LinkProp
from tvdiff_pyg.models.filters.bspm.model import BSPM as BSPM
from tvdiff_pyg.models.filters.gfcf.model import GFCF as GFCF
from tvdiff_pyg.models.filters.ease.model import EASE as EASE
from tvdiff_pyg.models.filters.itemknn.model import ItemKNN as ItemKNN
from tvdiff_pyg.models.filters.userknn.model import UserKNN as UserKNN
from tvdiff_pyg.models.filters.rp3beta.model import RP3Beta as RP3Beta
from tvdiff_pyg.models.filters.ials.model import IALS as IALS
from tvdiff_pyg.models.ranker.model import SignalRanker as SignalRanker
from tvdiff_pyg.models.recent_popularity.model import RecentPopularity as RecentPopularity
from tvdiff_pyg.models.buy_again.model import BuyAgain as BuyAgain
from tvdiff_pyg.models.content_knn.model import ContentKNN as ContentKNN
from tvdiff_pyg.models.neighbors.tifu_knn.model import TIFUKNN as TIFUKNN
from tvdiff_pyg.models.neighbors.vsknn.model import VSKNN as VSKNN
from tvdiff_pyg.models.sasrec.model import SASRec as SASRec
